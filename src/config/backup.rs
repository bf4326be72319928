//! Where to back up, and how often.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;

use super::Vars;
use crate::base::error::{Error, Result};
use crate::base::secret::Secret;
use crate::services::backup::BackupSettings;
use crate::store::{Purpose, Remote};

const INTERVAL_MINUTES: f64 = 30.0;
/// What GitHub advises for one repository.
const PUSHES_PER_MINUTE: u64 = 6;

impl Vars {
    /// Settings that DiffMem started with are taken as it took them, with a warning.
    pub(super) fn backup(&self, warnings: &mut Vec<String>) -> Result<Option<BackupSettings>> {
        let is_asked_for = match self.get("BACKUP_BACKEND").map(str::to_ascii_lowercase).as_deref() {
            Some("none") => return Ok(None),
            Some("github") => true,
            None => false,
            Some(other) => {
                return Err(Error::setting(
                    "BACKUP_BACKEND",
                    format!("{other:?} is neither none nor github"),
                ));
            }
        };
        // An address alone asks for a backup. One that lacks its token then fails in plain view.
        let Some(remote) = self.remote(Purpose::Backup)? else {
            if is_asked_for {
                warnings.push("BACKUP_BACKEND=github needs GITHUB_REPO_URL, so there is no backup".into());
            }
            return Ok(None);
        };
        let has_own = self.get("BACKUP_INTERVAL_MINUTES").is_some();
        let variable = if has_own { "BACKUP_INTERVAL_MINUTES" } else { "SYNC_INTERVAL_MINUTES" };
        let interval = self.minutes(variable, INTERVAL_MINUTES).unwrap_or_else(|error| {
            warnings.push(format!("{error}, so it is taken as {INTERVAL_MINUTES}"));
            Some(Duration::from_secs_f64(60.0 * INTERVAL_MINUTES))
        });
        Ok(Some(BackupSettings {
            remote,
            interval,
            pushes_per_minute: self.number("BACKUP_PUSHES_PER_MINUTE", PUSHES_PER_MINUTE, 1..=6000)? as u32,
            allows_public: self.flag("BACKUP_ALLOW_PUBLIC")? == Some(true),
            allows_other_project: self.flag("BACKUP_ALLOW_OTHER_PROJECT")? == Some(true),
        }))
    }

    /// A token inside the address is taken out, so that the address can be shown.
    pub(super) fn remote(&self, purpose: Purpose) -> Result<Option<Remote>> {
        let [address, token] = purpose.variables();
        let Some(given) = self.get(address) else { return Ok(None) };
        let url = Url::parse(given).ok().filter(|url| ["http", "https", "file"].contains(&url.scheme()));
        let mut url =
            url.ok_or_else(|| Error::setting(address, "is not an https://, http:// or file:// address"))?;
        let inside = Some(url.password().unwrap_or(url.username())).filter(|token| !token.is_empty());
        let inside = inside.and_then(|token| Secret::new(&percent_decode_str(token).decode_utf8_lossy()));
        // With no token anywhere else, what stands before the `@` is one.
        let has_token = url.password().is_some() || self.get(token).is_some();
        let user = Some(url.username()).filter(|user| has_token && !user.is_empty());
        let user = user.map(|user| percent_decode_str(user).decode_utf8_lossy().into_owned());
        let _ = (url.set_username(""), url.set_password(None));
        Ok(Some(Remote { url: url.into(), user, token: self.secret(token)?.or(inside), purpose }))
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    fn config(vars: &[(&str, &str)]) -> Config {
        Config::from_vars(vars.iter().copied().chain([("DATA_DIR", "d")])).unwrap()
    }

    #[test]
    fn an_address_asks_for_a_backup() {
        let (url, token) = (("GITHUB_REPO_URL", "https://git.example/a/b"), ("GITHUB_TOKEN", "t"));
        let github = ("BACKUP_BACKEND", "GitHub");
        assert!(config(&[url, token]).backup.is_some());
        assert!(config(&[github, ("GITHUB_REPO_URL", "file:///b.git")]).backup.is_some());
        assert!(config(&[url, token, ("BACKUP_BACKEND", "none")]).backup.is_none());
        assert!(config(&[token]).backup.is_none());
        assert!(config(&[url]).backup.is_some());
        let halfway = config(&[github, token]);
        assert!(halfway.backup.is_none() && halfway.warnings[0].contains("GITHUB_REPO_URL"));

        let minutes = |name, value| {
            config(&[url, token, (name, value)]).backup.unwrap().interval.map(|time| time.as_secs() / 60)
        };
        assert_eq!(minutes("SYNC_INTERVAL_MINUTES", "5"), Some(5));
        assert_eq!(minutes("BACKUP_INTERVAL_MINUTES", "-1"), None);
        assert_eq!(minutes("BACKUP_INTERVAL_MINUTES", "soon"), Some(30));
    }

    #[test]
    fn a_token_in_the_address_is_taken_out_of_it() {
        let given = [("BACKUP_BACKEND", "github"), ("GITHUB_REPO_URL", "https://me:s%21@git.example/b")];
        let remote = config(&given).backup.unwrap().remote;
        assert_eq!((remote.url.as_str(), remote.token.unwrap().expose()), ("https://git.example/b", "s!"));
    }

    #[test]
    fn the_user_name_in_the_address_is_kept() {
        let user = |url, token| {
            config(&[("GITHUB_REPO_URL", url), ("GITHUB_TOKEN", token)]).backup.unwrap().remote.user
        };
        assert_eq!(user("https://me%40work:s@git.example/b", "").as_deref(), Some("me@work"));
        assert_eq!(user("https://me@git.example/b", "t").as_deref(), Some("me"));
        assert_eq!(user("https://token@git.example/b", ""), None);
    }
}
