//! Who has a memory, and its parts one at a time.

use std::sync::Arc;

use chrono::{DateTime, FixedOffset};
use serde::Serialize;

use super::Memory;
use crate::agents::meaning;
use crate::agents::retrieval::context::{self, Excerpt};
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, UserId};
use crate::base::text;
use crate::base::threads::blocking;
use crate::document::entity::Entity;
use crate::document::index::INDEX_FILE;
use crate::document::metadata::Filters;
use crate::document::ontology::Ontology;
use crate::document::user_settings::UserSettings;
use crate::state::{SessionState, View, Written};
use crate::store::Operation;

const MAX_NAME_CHARS: usize = 40;

/// What a user's memory holds, and whether anything is amiss.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// Entity files, without the profile.
    pub entities: usize,
    /// Whether there is a timeline file.
    pub has_timeline: bool,
    /// Whether there is an `index.md`.
    pub has_index: bool,
    /// Sessions that are archived and not yet distilled.
    pub pending_sessions: usize,
    /// The user's time zone and language.
    pub settings: UserSettings,
    /// Entity files whose frontmatter does not give their folder's type. They are read all the same.
    pub conformance: Vec<Violation>,
    /// In sentences, the files that are not text, and those that hold facts outside the entity folders.
    pub unread_files: Vec<String>,
}

/// What to change of a user's settings. `None` leaves one as it is, and `Some(None)` goes back to the server's.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SettingsChange {
    /// An IANA name, such as `Europe/Lisbon`.
    pub timezone: Option<Option<String>>,
    /// The language to write facts in.
    pub language: Option<Option<String>>,
}

/// The result of changing a user's settings.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct UpdatedSettings {
    /// As they now stand.
    #[serde(flatten)]
    pub settings: UserSettings,
    /// The commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
}

/// A file that does not conform to the ontology.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Violation {
    /// The file.
    pub path: String,
    /// The name of the entity type whose folder it is in.
    pub folder_type: String,
    /// The `type` that files in that folder should have.
    pub index_type: String,
    /// The `type` that it has.
    pub frontmatter_type: Option<String>,
    /// `MISSING_FRONTMATTER`, which invalid YAML counts as, `MISSING_TYPE` or `TYPE_MISMATCH`.
    pub violation: &'static str,
    /// It has frontmatter, but not valid YAML between two fences. The next write to the file repairs that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub broken: bool,
}

impl Memory {
    /// Everyone who has a branch, in the order of their ids.
    pub async fn users(&self) -> Result<Vec<UserId>> {
        let catalog = self.catalog.clone();
        blocking(move || catalog.follow_all().and_then(|()| Ok(catalog.store.heads()?.into_keys().collect())))
            .await
    }

    /// Gives the user an empty profile unless they have one, and says whether it did. They then count as onboarded.
    pub async fn create_user(&self, user: &UserId) -> Result<bool> {
        let created = self.catalog.write(user, |draft| {
            draft.describe(Operation::Onboard, format!("Create user {}", draft.user));
            let is_new = draft.profile().is_none();
            draft.ensure_profile();
            Ok(is_new)
        });
        Ok(created.await?.0)
    }

    /// Sets the user's time zone or language. What is stored already keeps its dates and its wording.
    pub async fn update_settings(&self, user: &UserId, change: SettingsChange) -> Result<UpdatedSettings> {
        let timezone =
            change.timezone.map(|name| name.as_deref().map(checked_zone).transpose()).transpose()?;
        let language =
            change.language.map(|name| name.as_deref().map(checked_language).transpose()).transpose()?;
        let written = self.catalog.write_naming_commit(user, move |draft| {
            draft.tip()?;
            let old = draft.settings.clone();
            draft.describe(Operation::Settings, "Change the settings");
            draft.put_settings(UserSettings {
                timezone: timezone.clone().unwrap_or(old.timezone),
                language: language.clone().unwrap_or(old.language),
            });
            Ok(())
        });
        let Written { view, commit, .. } = written.await?;
        Ok(UpdatedSettings { settings: view.settings.clone(), commit })
    }

    /// The whole profile.
    pub async fn profile(&self, user: &UserId) -> Result<Excerpt> {
        self.read_onboarded(user, |view| Ok(context::profile(view, None))).await
    }

    /// The newest entries of each month within that many days, for at most five months, newest first.
    pub async fn recent_timeline(&self, user: &UserId, days: u64) -> Result<Vec<Excerpt>> {
        let now = self.now();
        self.read_onboarded(user, move |view| {
            Ok(context::recent_timeline(view, view.settings.day_at(now), days, None))
        })
        .await
    }

    /// What the memory holds.
    pub async fn overview(&self, user: &UserId) -> Result<Overview> {
        let catalog = self.catalog.clone();
        self.read_onboarded(user, move |view| {
            let index = view.read(&catalog.store.branch(&view.user)?, &MemoryPath::known(INDEX_FILE))?;
            let pending =
                view.sessions.values().filter(|session| view.state(&session.record) == SessionState::Pending);
            let broken_profile = view.profile().filter(|profile| profile.file.has_broken_frontmatter());
            Ok(Overview {
                entities: view.others().count(),
                has_timeline: !view.timeline.is_empty(),
                has_index: index.is_some(),
                pending_sessions: pending.count(),
                settings: view.settings.clone(),
                conformance: broken_profile
                    .into_iter()
                    .chain(view.others())
                    .filter_map(|entity| Violation::of(&view.ontology, entity))
                    .collect(),
                unread_files: unread_files(view),
            })
        })
        .await
    }

    /// How many of the user's texts wait for the embedder, or for its download. It is 0 if there is no embedder.
    pub async fn unindexed(&self, user: &UserId) -> Result<usize> {
        meaning::count_unindexed(&self.catalog, &self.models, &self.catalog.view(user).await?).await
    }

    /// Commits the finished edits in the user's worktree, and says in sentences which were left alone, and why.
    pub async fn edits_left_alone(&self, user: &UserId) -> Result<Vec<String>> {
        // An unknown user must not get a lock.
        self.catalog.view(user).await?;
        let catalog = self.catalog.clone();
        let user = user.clone();
        blocking(move || catalog.edits_left_alone(&user)).await
    }

    /// The id and author time of the last commit that changed the profile.
    pub(crate) async fn profile_version(
        &self,
        user: &UserId,
    ) -> Result<Option<(String, DateTime<FixedOffset>)>> {
        let catalog = self.catalog.clone();
        let version = self.catalog.read(user, None, move |view| match &view.git_state {
            Some(tip) => catalog.store.branch(&view.user)?.last_change(tip, &view.profile_path),
            None => Ok(None),
        });
        unless_unknown(version.await).map(Option::flatten)
    }

    async fn read_onboarded<T: Send + 'static>(
        &self,
        user: &UserId,
        read: impl FnOnce(&Arc<View>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let checked = |view: &Arc<View>| {
            view.profile().map_or(Err(Error::UnknownUser(view.user.clone())), |_| read(view))
        };
        self.catalog.read_current(user, None, Filters::default(), checked).await
    }
}

/// The name as the time zone database spells it.
fn checked_zone(name: &str) -> Result<String> {
    let spelled = name.trim().replace(' ', "_");
    let zone = chrono_tz::TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(&spelled));
    let unknown =
        || format!("{:?} is not an IANA name, such as Europe/Lisbon", text::clip(name, MAX_NAME_CHARS));
    zone.map(|zone| zone.name().to_owned()).ok_or_else(|| Error::invalid("timezone", unknown()))
}

/// It goes into the Writer's instructions, so it may be no more than a name.
fn checked_language(name: &str) -> Result<String> {
    let name = name.trim();
    let is_name = name.chars().all(|c| text::is_word_char(c) || " -_()".contains(c));
    if name.is_empty() || !is_name || name.chars().count() > MAX_NAME_CHARS {
        return Err(Error::invalid(
            "language",
            "must be the name or the code of a language, such as German or pt-BR",
        ));
    }
    Ok(name.to_owned())
}

fn unread_files(view: &View) -> Vec<String> {
    let not_text = view.not_text.iter().map(|(path, why)| format!("{path} {why}; save it as UTF-8"));
    let folders: Vec<String> = view.ontology.types.iter().map(|kind| format!("{}/", kind.folder)).collect();
    let misplaced = view.notes_with_facts().into_iter().map(|path| {
        format!("{path} holds facts that are not recalled, since it is outside {}", folders.join(", "))
    });
    not_text.chain(misplaced).collect()
}

impl Violation {
    pub(crate) fn of(ontology: &Ontology, entity: &Entity) -> Option<Self> {
        let kind = ontology.type_of(&entity.path);
        let declared = entity.file.declared_type();
        let violation = match &declared {
            None => "MISSING_FRONTMATTER",
            Some(None) => "MISSING_TYPE",
            Some(Some(given)) if given.to_lowercase() != kind.index_type.to_lowercase() => "TYPE_MISMATCH",
            Some(Some(_)) => return None,
        };
        let path = entity.path.to_string();
        let folder_type = kind.name.clone();
        let index_type = kind.index_type.clone();
        Some(Self {
            path,
            folder_type,
            index_type,
            frontmatter_type: declared.flatten(),
            violation,
            broken: entity.file.has_broken_frontmatter(),
        })
    }
}

pub fn unless_unknown<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::UnknownUser(_)) => Ok(None),
        other => other.map(Some),
    }
}
