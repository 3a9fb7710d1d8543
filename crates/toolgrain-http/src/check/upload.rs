//! Reading a request's body within the limits of size and time.

use std::{error::Error, pin::pin, time::Duration};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use http::StatusCode;
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError};
use toolgrain_core::{BoxError, ParseError, Reservation};
use toolgrain_transport::Endpoint;

use crate::refusal::Refusal;

/// The most that is allocated on the word of `Content-Length` alone.
const MAX_ADVANCE_BYTES: usize = 128 << 10;

/// Gives the body, and its share of the server's `max_held_bytes`.
pub(crate) async fn read(
    body: impl Body<Error: Into<BoxError>>,
    endpoint: &dyn Endpoint,
    time_limit: Duration,
) -> Result<(Bytes, Reservation), Refusal> {
    tokio::time::timeout(time_limit, collect(body, endpoint)).await.unwrap_or_else(|_| {
        let text =
            format!("The body took longer than the server's `body_timeout`, {time_limit:?}.");
        Err(Refusal::invalid(StatusCode::REQUEST_TIMEOUT, text))
    })
}

async fn collect(
    body: impl Body<Error: Into<BoxError>>,
    endpoint: &dyn Endpoint,
) -> Result<(Bytes, Reservation), Refusal> {
    let limit = endpoint.limits().max_message_bytes;
    let too_large = |head: &[u8]| {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, ParseError::too_large(limit, head, &[]).into())
    };
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if declared > limit {
        return Err(too_large(&[]));
    }
    let mut body = pin!(body);
    let mut reservation = endpoint.lifecycle().reserve();
    let mut received = BytesMut::new();
    while let Some(frame) = body.frame().await {
        let Ok(mut chunk) = frame.map_err(|error| unreadable(&*error.into()))?.into_data() else {
            continue;
        };
        if chunk.remaining() > limit - received.len() {
            return Err(too_large(if received.is_empty() { chunk.chunk() } else { &received }));
        }
        reservation.grow(chunk.remaining()).map_err(Refusal::unavailable)?;
        if received.is_empty() {
            // Most bodies come in one piece, which needs no copy.
            if body.is_end_stream() {
                return Ok((chunk.copy_to_bytes(chunk.remaining()), reservation));
            }
            received.reserve(declared.min(MAX_ADVANCE_BYTES));
        }
        received.put(chunk);
    }
    Ok((received.freeze(), reservation))
}

fn unreadable(error: &(dyn Error + 'static)) -> Refusal {
    let mut causes = std::iter::successors(Some(error), |cause| (*cause).source());
    if causes.any(<dyn Error>::is::<LengthLimitError>) {
        let text = "The body is larger than the application's body limit.";
        return Refusal::invalid(StatusCode::PAYLOAD_TOO_LARGE, text);
    }
    Refusal::invalid(StatusCode::BAD_REQUEST, "The body broke off before its end.")
}
