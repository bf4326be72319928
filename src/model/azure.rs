//! How Azure OpenAI and Microsoft Foundry differ: their addresses, their key's header, and Entra tokens.

use std::sync::Arc;

use azure_core::credentials::TokenCredential;
use azure_identity::{
    ClientSecretCredential, DeveloperToolsCredential, ManagedIdentityCredential,
    ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential,
};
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
