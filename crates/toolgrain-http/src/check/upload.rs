//! Reading a request's body within the limits of size and time.

use std::{error::Error, pin::Pin, time::Duration};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use http::{StatusCode, request::Parts};
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError};
use tokio::time::{Instant, sleep};
use toolgrain_core::{BoxError, ParseError, adapter::Reservation};
use toolgrain_transport::Endpoint;

use crate::refusal::Refusal;

/// The most that is allocated on the word of `Content-Length` alone.
const MAX_ADVANCE_BYTES: usize = 128 << 10;
/// A head of up to this size is part of what every request may take.
const FREE_HEAD_BYTES: usize = 4 << 10;
/// What a header takes in a `HeaderMap`, besides its text.
const HEADER_BYTES: usize = 128;
/// A body that takes longer than this is slow, and looks this often whether it must give way.
const SLOW: Duration = Duration::from_millis(100);

/// Begins the request's share of the server's `max_held_bytes`.
pub(crate) fn count_head(head: &Parts, endpoint: &dyn Endpoint) -> Result<Reservation, Refusal> {
    let mut reservation = endpoint.lifecycle().reserve();
    let bytes = size_of_head(head).saturating_sub(FREE_HEAD_BYTES);
    reservation.grow(bytes).map_err(Refusal::unavailable)?;
    Ok(reservation)
}

/// Gives the body, which it adds to the request's `reservation`.
pub(crate) async fn read(
    reservation: &mut Reservation,
    body: Pin<&mut impl Body<Error: Into<BoxError>>>,
    endpoint: &dyn Endpoint,
    time_limit: Duration,
) -> Result<Bytes, Refusal> {
    // The body comes first, so that one that has arrived never loses to a busy server's delay, and
    // needs no timer.
    let too_slow = async { Box::pin(too_slow(endpoint, time_limit)).await };
    tokio::select! {
        biased;
        body = gather(reservation, body, endpoint.limits().max_message_bytes) => body,
        refusal = too_slow => Err(refusal),
    }
}

async fn gather(
    reservation: &mut Reservation,
    mut body: Pin<&mut impl Body<Error: Into<BoxError>>>,
    limit: usize,
) -> Result<Bytes, Refusal> {
    let too_large = |head: &[u8]| {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, ParseError::too_large(limit, head, &[]).into())
    };
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if declared > limit {
        return Err(too_large(&[]));
    }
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
                return Ok(chunk.copy_to_bytes(chunk.remaining()));
            }
            received.reserve(declared.min(MAX_ADVANCE_BYTES));
        }
        received.put(chunk);
    }
    Ok(received.freeze())
}

/// Returns when a body has run out of time, or is slow and must give way to others.
async fn too_slow(endpoint: &dyn Endpoint, time_limit: Duration) -> Refusal {
    let (started, mut left) = (Instant::now(), time_limit);
    loop {
        sleep(SLOW.min(left)).await;
        left = time_limit.saturating_sub(started.elapsed());
        if left.is_zero() {
            let text =
                format!("The body took longer than the server's `body_timeout`, {time_limit:?}.");
            return Refusal::invalid(StatusCode::REQUEST_TIMEOUT, text);
        }
        if let Err(error) = endpoint.lifecycle().check_slow_arrival() {
            return Refusal::unavailable(error);
        }
    }
}

fn size_of_head(head: &Parts) -> usize {
    let headers =
        head.headers.iter().map(|(name, value)| HEADER_BYTES + name.as_str().len() + value.len());
    headers.sum::<usize>() + head.uri.path_and_query().map_or(0, |path| path.as_str().len())
}

fn unreadable(error: &(dyn Error + 'static)) -> Refusal {
    let mut causes = std::iter::successors(Some(error), |cause| (*cause).source());
    if causes.any(<dyn Error>::is::<LengthLimitError>) {
        let text = "The body is larger than the application's body limit.";
        return Refusal::invalid(StatusCode::PAYLOAD_TOO_LARGE, text);
    }
    Refusal::invalid(StatusCode::BAD_REQUEST, "The body broke off before its end.")
}
