//! The child process: a server with default limits, on one mount, under a memory cap.

use std::{io, net::SocketAddr, str::FromStr};

use anyhow::{Context, Error, Result};
use axum::Router;
use tokio::{net::TcpListener, time::sleep};
use toolgrain_axum::{HttpHandler, HttpListener};
use toolgrain_core::{Auth, Server};
use toolgrain_oauth::IntrospectionVerifier;

use super::{provider::AUDIENCE, tools};

pub(crate) const SERVE: &str = "--serve-row";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mount {
    /// The managed listener.
    Listener,
    /// The nested router, under `axum::serve`.
    Router,
    Stdio,
}

impl Mount {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Listener => "listener",
            Self::Router => "router",
            Self::Stdio => "stdio",
        }
    }
}

impl FromStr for Mount {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut mounts = [Self::Listener, Self::Router, Self::Stdio].into_iter();
        mounts.find(|mount| mount.name() == name).with_context(|| format!("no mount is `{name}`"))
    }
}

/// With the URL of a `provider`, callers need its tokens.
pub(crate) async fn serve(mount: Mount, provider: Option<&str>) -> Result<()> {
    #[cfg(unix)]
    cap_memory()?;
    match mount {
        Mount::Stdio => Ok(toolgrain_stdio::serve(tools::builder().build()?).await?),
        Mount::Listener => {
            let listener = HttpListener::bind("127.0.0.1:0").await?;
            let server = announce(listener.local_addr(), provider)?;
            Ok(listener.serve(server).await?)
        }
        Mount::Router => {
            let socket = TcpListener::bind("127.0.0.1:0").await?;
            serve_nested(announce(socket.local_addr()?, provider)?, socket).await
        }
    }
}

/// A server that passes its bound then aborts, and cannot hurt the machine.
#[cfg(unix)]
fn cap_memory() -> io::Result<()> {
    // Far above the bounds, since it also counts the room in buffers that is never written.
    const CAP_BYTES: u64 = 4 << 30;
    rlimit::Resource::CORE.set(0, 0)?;
    // Unlike the address space, this leaves out what the allocator reserves and never uses.
    rlimit::Resource::DATA.set(CAP_BYTES, CAP_BYTES)
}

/// Builds the server for `address`, and tells the parent where it is.
fn announce(address: SocketAddr, provider: Option<&str>) -> Result<Server> {
    let mut builder = tools::builder();
    if let Some(issuer) = provider {
        let verifier = IntrospectionVerifier::new(issuer, "soak", "secret")?
            .endpoint(format!("{issuer}/introspect"))?
            .audiences([AUDIENCE]);
        builder = builder.auth(Auth::new(format!("http://{address}/mcp"), verifier));
    }
    let server = builder.build()?;
    // Stdin ends with the parent. A thread notices that even if the runtime is frozen.
    std::thread::spawn(|| {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(1)
    });
    println!("{address}");
    Ok(server)
}

/// Shuts down as `docs/http.md` shows.
async fn serve_nested(server: Server, socket: TcpListener) -> Result<()> {
    let mcp = HttpHandler::builder(server.clone()).build()?;
    let app = Router::new().nest_service("/mcp", toolgrain_axum::router(mcp));
    let lifecycle = server.lifecycle().clone();
    let serve =
        axum::serve(socket, app).with_graceful_shutdown(async move { lifecycle.closing().await });
    let shutdown = async {
        terminated().await?;
        let limits = server.limits();
        tokio::join!(server.shutdown(), sleep(limits.shutdown_timeout + limits.grace_period));
        Ok(())
    };
    tokio::select! {
        served = serve.into_future() => Ok(served?),
        ended = shutdown => ended,
    }
}

async fn terminated() -> io::Result<()> {
    #[cfg(unix)]
    tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?.recv().await;
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await?;
    Ok(())
}
