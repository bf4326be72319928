//! Telling a caller's own server that a job has ended.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Url};
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP, Webhook};
use tokio::sync::Semaphore;

use super::JobRecord;
use crate::base::backoff::doubling;
use crate::base::error::causes;
use crate::base::hosts::{HostList, ip_of};

/// With waits that double from one second, the last is made after about half an hour.
const ATTEMPTS: u32 = 12;
const TIMEOUT: Duration = Duration::from_secs(10);
const AT_ONCE: usize = 32;
const MAX_URL_BYTES: usize = 4096;

/// An address that may be called.
#[derive(Clone, Debug)]
pub struct Callback(Url);

/// Signs callbacks by the Standard Webhooks convention.
#[derive(Clone)]
pub struct Signer(Arc<Webhook>);

pub struct Courier {
    signer: Option<Signer>,
    /// Made on first use, since loading the certificates takes time and memory.
    client: OnceLock<reqwest::Result<Client>>,
    permits: Semaphore,
}

pub struct Undelivered {
    /// It never holds the address, which may hold a secret.
    pub reason: String,
    may_pass: bool,
}

impl Callback {
    /// With no `allowed` list, any host is.
    pub fn new(text: &str, allowed: Option<&HostList>) -> Result<Self, &'static str> {
        let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url =
            url.filter(|_| text.len() <= MAX_URL_BYTES).ok_or("must be an http:// or https:// address")?;
        let host = url.host_str().unwrap_or_default();
        if ip_of(host).is_some_and(is_off_limits) {
            return Err("must not be a link-local or metadata address");
        }
        if allowed.is_some_and(|list| !list.holds(host, url.port_or_known_default())) {
            return Err("must be on a host that CALLBACK_ALLOWED_HOSTS lists");
        }
        Ok(Self(url))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

impl Undelivered {
    /// How long to wait after this many attempts; `None` to give up.
    pub fn retry_after(&self, attempts: u32) -> Option<Duration> {
        (self.may_pass && attempts < ATTEMPTS)
            .then(|| doubling(Duration::from_secs(1), Duration::MAX, attempts))
    }
}

impl Signer {
    /// `None` unless the secret is base64 of at least the convention's 24 bytes, after any `whsec_`.
    pub fn new(secret: &str) -> Option<Self> {
        let is_long = secret.trim_start_matches("whsec_").len() >= 32;
        Webhook::new(secret).ok().filter(|_| is_long).map(|webhook| Self(Arc::new(webhook)))
    }

    /// The id is the same at each attempt, so that a receiver can tell a repeat.
    fn sign(&self, request: RequestBuilder, id: &str, body: &str) -> Result<RequestBuilder, Undelivered> {
        let now = chrono::Utc::now().timestamp();
        let signature = self.0.sign(id, now, body.as_bytes());
        let signature =
            signature.map_err(|cause| Undelivered { reason: cause.to_string(), may_pass: false })?;
        Ok(request
            .header(HEADER_WEBHOOK_ID, id)
            .header(HEADER_WEBHOOK_TIMESTAMP, now)
            .header(HEADER_WEBHOOK_SIGNATURE, signature))
    }
}

impl Courier {
    pub fn new(signer: Option<Signer>) -> Self {
        Self { signer, client: OnceLock::new(), permits: Semaphore::new(AT_ONCE) }
    }

    pub async fn post(&self, url: &str, job: &JobRecord) -> Result<(), Undelivered> {
        let _permit = self.permits.acquire().await;
        // A proxy would look the name up itself, past our check.
        let builder =
            || Client::builder().no_proxy().dns_resolver(Arc::new(Checked)).redirect(Policy::none());
        let client = self
            .client
            .get_or_init(|| builder().user_agent(crate::base::USER_AGENT).timeout(TIMEOUT).build());
        let client =
            client.as_ref().map_err(|cause| Undelivered { reason: causes(cause), may_pass: false })?;
        let body = serde_json::json!(job).to_string();
        let mut request = client.post(url).header(CONTENT_TYPE, "application/json");
        if let Some(signer) = &self.signer {
            request = signer.sign(request, &job.job_id, &body)?;
        }
        match request.body(body).send().await.map(|response| response.status().as_u16()) {
            Ok(200..300) => Ok(()),
            Ok(status) => Err(Undelivered {
                reason: format!("HTTP {status}"),
                may_pass: !(300..400).contains(&status) && status != 410,
            }),
            Err(cause) => Err(Undelivered { reason: causes(&cause.without_url()), may_pass: true }),
        }
    }
}

/// Checks the addresses that are really connected to, so that no name can stand in for a refused one.
struct Checked;

impl Resolve for Checked {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if addresses.iter().any(|address| is_off_limits(address.ip())) {
                return Err("the host has a link-local or metadata address".into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

/// Where clouds serve a machine's credentials.
fn is_off_limits(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => v4.is_link_local() || v4.octets() == [100, 100, 100, 200],
        IpAddr::V6(v6) => match v6.segments() {
            [0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254] => true,
            // IPv4 in IPv6's clothes: compatible, mapped, and through NAT64.
            [0, 0, 0, 0, 0, 0 | 0xffff, ..] | [0x64, 0xff9b, ..] => {
                is_off_limits(IpAddr::V4((v6.to_bits() as u32).into()))
            }
            _ => v6.is_unicast_link_local(),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_local_addresses_are_refused_however_they_are_spelled() {
        for host in [
            "169.254.7.7",
            "0xa9fe0707",
            "2851997447",
            "169.254.1799",
            "user@169.254.7.7:81",
            "[fe80::7]",
            "[::ffff:169.254.7.7]",
            "[64:ff9b::a9fe:707]",
        ] {
            assert!(
                Callback::new(&format!("http://{host}/"), None).unwrap_err().contains("link-local"),
                "{host}"
            );
        }
        for url in ["http://127.0.0.1:9/", "http://[::1]/", "https://app.example/done", "http://10.0.0.2/"] {
            assert!(Callback::new(url, None).is_ok(), "{url}");
        }
        assert!(Callback::new("file:///x", None).is_err());
    }
}
