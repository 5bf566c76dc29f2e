//! Replies, in the shapes that GitHub's REST API and its Actions service use.

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

/// A refusal is a reply too, so that handlers can leave early with `?`.
pub(super) type Outcome = Result<Reply, Reply>;

#[derive(Clone, Debug)]
pub(super) struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Reply {
    pub(super) fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: String::new() }
    }

    pub(super) fn json(status: u16, body: &Value) -> Self {
        Self { body: body.to_string(), ..Self::empty(status) }.header("content-type", "application/json; charset=utf-8")
    }

    pub(super) fn list(items: impl IntoIterator<Item = Value>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        Self::json(200, &json!({"count": items.len(), "value": items}))
    }

    /// An error of the REST API.
    pub(super) fn message(status: u16, message: &str) -> Self {
        Self::json(status, &json!({"message": message, "status": status.to_string()}))
    }

    /// An error of the Actions service, whose type name is namespace and assembly qualified.
    pub(super) fn exception(status: u16, name: &str, message: &str) -> Self {
        let type_name = format!("GitHub.Actions.Runtime.WebApi.{name}, GitHub.Actions.Runtime");
        Self::json(status, &json!({"$id": "1", "message": message, "typeName": type_name}))
    }

    pub(super) fn bad_request(message: &str) -> Self {
        Self::exception(400, "ArgumentException", message)
    }

    pub(super) fn unauthorized() -> Self {
        Self::exception(401, "UnauthorizedRequestException", "The token is expired or invalid.")
    }

    pub(super) fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    pub(super) fn into_http(mut self, request_id: &str, byte_order_mark: bool) -> Response {
        if byte_order_mark && !self.body.is_empty() {
            self.body.insert(0, '\u{feff}');
        }
        let mut response = Response::builder()
            .status(self.status)
            .header("activityid", request_id)
            .header("x-github-request-id", request_id);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(Body::from(self.body)).unwrap_or_else(|error| {
            (StatusCode::INTERNAL_SERVER_ERROR, format!("invalid reply: {error}")).into_response()
        })
    }
}
