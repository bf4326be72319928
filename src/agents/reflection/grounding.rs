//! Outside search sources. Memory text is sent to them, so none is used unless it is asked for.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Url};
use serde_json::{Value, json};

use crate::base::error::causes;
use crate::base::secret::Secret;
use crate::base::text;
use crate::document::ledger::Citation;

const RESULTS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(6);
const SNIPPET_CHARS: usize = 240;
const QUERY_CHARS: usize = 400;
const AZURE_TEXT_FIELDS: [&str; 5] = ["content", "text", "chunk", "summary", "description"];

#[derive(Clone, Debug)]
pub enum SearchSource {
    Bing { url: Url, key: Secret },
    Azure { url: Url, key: Secret },
    Searxng { url: Url },
}

pub struct Grounding {
    pub(super) sources: Vec<SearchSource>,
    client: OnceLock<reqwest::Result<Client>>,
}

impl SearchSource {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Bing { .. } => "bing",
            Self::Azure { .. } => "azure_search",
            Self::Searxng { .. } => "searxng",
        }
    }

    fn request(&self, client: &Client, query: &str) -> RequestBuilder {
        let with = |url: &Url, pairs: &[(&str, &str)]| {
            let mut url = url.clone();
            url.query_pairs_mut().append_pair("q", query).extend_pairs(pairs);
            client.get(url)
        };
        match self {
            Self::Bing { url, key } => {
                let options = [("mkt", "en-US"), ("count", "3"), ("textFormat", "Raw")];
                with(url, &options).header("Ocp-Apim-Subscription-Key", key.expose())
            }
            Self::Azure { url, key } => client
                .post(url.clone())
                .header("api-key", key.expose())
                .json(&json!({"search": query, "top": RESULTS, "queryType": "simple"})),
            Self::Searxng { url } => with(url, &[("format", "json")]),
        }
    }

    fn citations(&self, reply: &Value) -> Vec<Citation> {
        let (results, titles, snippets): (_, &[&str], &[&str]) = match self {
            Self::Bing { .. } => (&reply["webPages"]["value"], &["name"], &["snippet"]),
            Self::Azure { .. } => (&reply["value"], &["title", "name", "id"], &AZURE_TEXT_FIELDS),
            Self::Searxng { .. } => (&reply["results"], &["title"], &["content"]),
        };
        let citations = results.as_array().into_iter().flatten().filter_map(|result| {
            let first = |keys: &[&str], limit| {
                let mut texts = keys.iter().filter_map(|key| result[*key].as_str()).map(text::one_line);
                texts.find(|text| !text.is_empty()).map(|text| text::clip(&text, limit))
            };
            let (title, url) = (first(titles, SNIPPET_CHARS), first(&["url"], 2000));
            Some(Citation {
                source: self.name().to_owned(),
                title,
                url,
                snippet: first(snippets, SNIPPET_CHARS)?,
            })
        });
        citations.take(RESULTS).collect()
    }
}

impl Grounding {
    pub fn new(sources: Vec<SearchSource>) -> Self {
        Self { sources, client: OnceLock::new() }
    }

    /// The error holds neither the query nor the key.
    pub(super) async fn search(&self, source: &SearchSource, words: &str) -> Result<Vec<Citation>, String> {
        // A redirect would take the key's header along.
        let build = || {
            Client::builder()
                .user_agent(crate::base::USER_AGENT)
                .timeout(TIMEOUT)
                .redirect(Policy::none())
                .build()
        };
        let client = self.client.get_or_init(build).as_ref().map_err(|cause| causes(cause))?;
        let failed = |cause: reqwest::Error| causes(&cause.without_url());
        let response =
            source.request(client, &text::clip(words, QUERY_CHARS)).send().await.map_err(failed)?;
        if !response.status().is_success() {
            return Err(format!("HTTP {}", response.status().as_u16()));
        }
        Ok(source.citations(&response.json().await.map_err(failed)?))
    }
}
