//! Calling the routes with no socket.

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::AUTHORIZATION;
use axum::response::Response;
use tower::ServiceExt;

use super::observe::Traffic;
use super::{App, OwnerAddress, router};
use crate::edges::client::{Answer, Api, Call, CallError};
use crate::{Config, Memory};

pub struct InProcess {
    pub(super) routes: Router,
    pub(super) authorization: Option<HeaderValue>,
}

impl InProcess {
    /// With the rights of a command on the data folder.
    pub fn as_owner(memory: Memory, config: &Config) -> crate::Result<Self> {
        let owner_address = Arc::new(OwnerAddress::new((Ipv4Addr::LOCALHOST, 0).into()));
        let authorization = format!("Bearer {}", owner_address.key).parse().ok();
        let (settings, traffic) = (Arc::new(config.server.clone()), Traffic::new()?);
        let routes = router(App { memory, settings, traffic, is_local: true, owner_address, wanted: None });
        Ok(Self { routes, authorization })
    }
}

impl Api for InProcess {
    async fn send(&self, call: Call) -> Result<Answer, CallError> {
        let (parts, body) = self.open(call).await?.into_parts();
        let bytes = axum::body::to_bytes(body, usize::MAX).await;
        Ok(Answer::from_parts(parts, bytes.map_err(|cause| CallError::new("internal", cause.to_string()))?))
    }

    async fn open(&self, call: Call) -> Result<Response, CallError> {
        let request = Request::builder().method(call.method).uri(call.path).body(Body::from(call.body));
        let mut request = request.map_err(|cause| CallError::new("internal", cause.to_string()))?;
        *request.headers_mut() = call.headers;
        request.headers_mut().extend(self.authorization.clone().map(|key| (AUTHORIZATION, key)));
        let Ok(response) = self.routes.clone().oneshot(request).await;
        Ok(response)
    }
}
