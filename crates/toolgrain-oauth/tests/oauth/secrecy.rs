//! Tokens and secrets stay out of `Debug` output, errors and logs.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use serde_json::json;
use toolgrain_core::TokenVerifier;
use toolgrain_oauth::IntrospectionVerifier;

use crate::support::*;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn nothing_shows_a_token_or_a_secret_even_if_the_provider_echoes_it() {
    // Global, because other tests' threads can switch off an event that only this thread wants.
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    subscriber.with_writer(move || writer.clone()).init();

    let signer = Signer::new("k");
    let provider = Provider::start().await;
    let token = provider.token(&signer);
    let echo = format!("{token} client-secret");
    let mut shown = String::new();
    for reply in [
        Reply::Text(400, echo.clone()),
        Reply::Text(200, echo.clone()),
        Reply::Json(json!(echo)),
        Reply::Json(json!({"active": echo, "keys": echo})),
        Reply::Redirect(provider.url(&format!("/{token}"))),
        Reply::Json(patched(claims(&provider.origin), json!({"active": true, "token": token}))),
        Reply::Json(json!({"keys": [signer.jwk()]})),
    ] {
        provider.set("/echo", reply);
        let url = provider.url("/echo?key=api-key");
        let jwt = provider.jwt_verifier().jwks_url(&url).unwrap();
        let introspection = IntrospectionVerifier::new(&provider.origin, "notes", "client-secret");
        let introspection = introspection.unwrap().endpoint(&url).unwrap();
        let outcomes =
            [jwt.verify(&token, RESOURCE).await, introspection.verify(&token, RESOURCE).await];
        shown += &format!("{outcomes:?} {jwt:?} {introspection:?}");
        shown.extend(outcomes.into_iter().filter_map(Result::err).map(|error| error.to_string()));
    }
    let swapped = IntrospectionVerifier::new("client-secret", "notes", ISSUER).unwrap_err();
    shown += &format!("{swapped} {swapped:?}");

    let log = String::from_utf8(log.0.lock().clone()).unwrap();
    assert_contains(&log, &format!("{}: the answer was 400", provider.url("/echo")));
    shown += &log;
    let basic = base64_simd::STANDARD.encode_to_string("notes:client-secret");
    for secret in token.split('.').chain(["client-secret", "api-key", &basic]) {
        assert!(!shown.contains(secret), "{secret} is shown");
    }
}
