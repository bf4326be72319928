//! Lists of hosts, as the settings give them.

use std::net::IpAddr;

/// Entries are `name`, `name:port`, `*.name` or `*`.
#[derive(Clone, Debug, Default)]
pub struct HostList(Vec<(String, Option<u16>)>);

impl HostList {
    /// Entries are set apart by commas. One that is written as an address stands for its host and port.
    pub fn parse(list: &str) -> Result<Self, String> {
        let entries = list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(|entry| {
            let host = entry.split_once("://").map_or(entry, |(_, rest)| rest).trim_end_matches('/');
            let (name, port) = split_port(host);
            let plain = name.strip_prefix("*.").unwrap_or(&name);
            let is_name =
                !plain.is_empty() && plain.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            let is_valid = is_name || name == "*" || ip_of(&name).is_some();
            is_valid.then_some((name, port)).ok_or_else(|| format!("{entry:?} is not a host or host:port"))
        });
        entries.collect::<Result<_, _>>().map(Self)
    }

    pub fn holds(&self, host: &str, port: Option<u16>) -> bool {
        let host = host.trim_end_matches('.');
        self.0.iter().any(|(name, listed_port)| {
            let fits = name.strip_prefix('*').map_or(name == host, |ending| host.ends_with(ending));
            fits && (listed_port.is_none() || *listed_port == port)
        })
    }
}

/// The host in lower case, and its port.
pub fn split_port(authority: &str) -> (String, Option<u16>) {
    let split = authority.rsplit_once(':').and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
    let (host, port) = split.unwrap_or((authority, None));
    (host.trim_end_matches('.').to_ascii_lowercase(), port)
}

/// The address, if the host is written as one.
pub fn ip_of(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_matches_whole_names_only() {
        let list = HostList::parse("App.example, https://b.example:8443/, *.c.example, [::1]").unwrap();
        for (host, port, held) in [
            ("app.example", 80, true),
            ("myapp.example", 80, false),
            ("app.example.other.example", 80, false),
            ("b.example", 8443, true),
            ("b.example", 443, false),
            ("x.c.example", 80, true),
            ("xc.example", 80, false),
            ("[::1]", 9, true),
        ] {
            assert_eq!(list.holds(host, Some(port)), held, "{host}");
        }
        assert!(HostList::parse("a.example b.example").is_err());
    }
}
