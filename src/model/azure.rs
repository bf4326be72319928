//! How Azure OpenAI and Microsoft Foundry differ: their addresses, their key's header, and Entra tokens.

use std::sync::Arc;

use azure_core::credentials::TokenCredential;
use azure_identity::{
    ClientSecretCredential, DeveloperToolsCredential, ManagedIdentityCredential,
    ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential,
};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::base::secret::Secret;

#[derive(Clone, Debug)]
pub struct Azure {
    /// Set for addresses that name the deployment, and not for the `/openai/v1` ones.
    pub api_version: Option<String>,
    pub is_foundry: bool,
    /// Used if there is no key.
    pub identity: Identity,
}

#[derive(Clone, Debug)]
pub enum Identity {
    Secret {
        tenant: String,
        client: String,
        secret: Secret,
    },
    Workload,
    Managed {
        client: Option<String>,
    },
    /// Whoever is signed in to Azure's own commands, and else the machine's managed identity.
    Ambient {
        client: Option<String>,
    },
}

/// The SDK caches a token and renews it.
pub struct Entra {
    azure: Azure,
    working: OnceCell<Arc<dyn TokenCredential>>,
}

impl Entra {
    pub fn new(azure: Azure) -> Self {
        Self { azure, working: OnceCell::new() }
    }

    pub async fn token(&self) -> Result<String, String> {
        let scopes = [if self.azure.is_foundry {
            "https://ai.azure.com/.default"
        } else {
            "https://cognitiveservices.azure.com/.default"
        }];
        let failed = |cause: azure_core::Error| {
            format!("there is no API key, and no Entra token could be had: {cause}")
        };
        let first_that_works = async || {
            let mut last = Err(String::new());
            for credential in self.credentials().map_err(failed)? {
                last = credential.get_token(&scopes, None).await.map(|_| credential).map_err(failed);
                if last.is_ok() {
                    break;
                }
            }
            last
        };
        let credential = self.working.get_or_try_init(first_that_works).await?;
        Ok(credential.get_token(&scopes, None).await.map_err(failed)?.token.secret().to_owned())
    }

    fn credentials(&self) -> azure_core::Result<Vec<Arc<dyn TokenCredential>>> {
        let managed = |client: &Option<String>| {
            let user_assigned_id = client.clone().map(UserAssignedId::ClientId);
            ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
                user_assigned_id,
                ..Default::default()
            }))
        };
        Ok(match &self.azure.identity {
            Identity::Secret { tenant, client, secret } => {
                vec![ClientSecretCredential::new(
                    tenant,
                    client.clone(),
                    secret.expose().to_owned().into(),
                    None,
                )?]
            }
            Identity::Workload => vec![WorkloadIdentityCredential::new(None)?],
            Identity::Managed { client } => vec![managed(client)?],
            Identity::Ambient { client } => vec![DeveloperToolsCredential::new(None)?, managed(client)?],
        })
    }
}

/// A chat request in the form of the Responses API, which is the one that Foundry documents for a project.
pub fn as_responses_request(chat: &Value) -> Value {
    let items = chat["messages"].as_array().into_iter().flatten().flat_map(|message| {
        let calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| {
            let function = &call["function"];
            json!({"type": "function_call", "call_id": call["id"], "name": function["name"], "arguments": function["arguments"]})
        });
        let said = match message["role"].as_str() {
            Some("tool") => Some(json!({"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]})),
            _ if message["content"] == "" => None,
            _ => Some(json!({"type": "message", "role": message["role"], "content": message["content"]})),
        };
        said.into_iter().chain(calls)
    });
    let flattened = |outer: &Value, inner: &str| {
        let mut flat = outer[inner].as_object().cloned().unwrap_or_default();
        flat.insert("type".into(), outer["type"].clone());
        Value::Object(flat)
    };
    let limit =
        [&chat["max_tokens"], &chat["max_completion_tokens"]].into_iter().find(|limit| !limit.is_null());
    let mut request = json!({
        "model": chat["model"],
        "input": items.collect::<Vec<_>>(),
        "store": false,
        "temperature": chat["temperature"],
        "max_output_tokens": limit,
        "text": chat.get("response_format").map(|format| json!({"format": flattened(format, "json_schema")})),
        "tools": chat["tools"].as_array().map(|tools| tools.iter().map(|tool| flattened(tool, "function")).collect::<Vec<_>>()),
        "tool_choice": chat["tool_choice"],
    });
    request.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    request
}

pub fn as_chat_reply(response: &Value) -> Value {
    let items = |kind: &'static str| {
        response["output"].as_array().into_iter().flatten().filter(move |item| item["type"] == kind)
    };
    let parts = items("message").flat_map(|message| message["content"].as_array().into_iter().flatten());
    let calls = items("function_call").map(|call| json!({"id": call["call_id"], "function": {"name": call["name"], "arguments": call["arguments"]}}));
    let message = json!({"content": parts.filter_map(|part| part["text"].as_str()).collect::<String>(), "tool_calls": calls.collect::<Vec<_>>()});
    let ending = if response["status"] == "incomplete" { "length" } else { "stop" };
    let usage = json!({"prompt_tokens": response["usage"]["input_tokens"], "completion_tokens": response["usage"]["output_tokens"]});
    json!({"choices": [{"message": message, "finish_reason": ending}], "usage": usage})
}
