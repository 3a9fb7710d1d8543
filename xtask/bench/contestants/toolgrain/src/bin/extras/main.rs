//! The profiles with sign-in, a database or plugins.

mod login;
mod plugins;

use std::env::var;

use anyhow::Result;
use bench_toolgrain::{run, server};
use toolgrain_core::Auth;
use toolgrain_oauth::JwtVerifier;
use toolgrain_plugins::RateLimit;
use toolgrain_stores::{RedisStore, SqliteStore};
use workload::{AUDIENCE, ISSUER, JWKS_VARIABLE, Profile, SCOPE, STORE_VARIABLE};

fn main() -> Result<()> {
    workload::serve::main(async |mode, profile| {
        let (builder, mut token) = (server::builder(profile), None);
        let builder = match profile {
            Profile::Jwt => {
                let verifier = JwtVerifier::new(ISSUER)?.jwks(var(JWKS_VARIABLE)?)?;
                builder.auth(Auth::new(AUDIENCE, verifier).required_scopes([SCOPE]))
            }
            Profile::Login => {
                let (login, issued) = login::signed_in().await?;
                token = Some(issued);
                builder.auth(login.auth().required_scopes([SCOPE]))
            }
            Profile::TasksOnSqlite => builder.store(SqliteStore::open(var(STORE_VARIABLE)?)?),
            Profile::TasksOnRedis => {
                builder.store(RedisStore::connect(var(STORE_VARIABLE)?).await?)
            }
            Profile::RateLimited => builder.plugin(RateLimit::per_second(100_000_000)),
            _ => profile.plugin_sizes().into_iter().fold(builder, plugins::add),
        };
        run(builder.build()?, mode, profile, token).await
    })
}
