//! Accepting connections, within `max_connections`, until the server closes.

use std::{
    collections::HashMap,
    io::{self, ErrorKind},
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use tokio::{
    net::{TcpListener, TcpStream},
    task::{self, JoinSet},
    time::sleep,
};
use toolgrain_core::adapter::Lifecycle;

use super::{activity::Activity, connection::Connections};

/// More than the system queues for a port, so that only a flood is cut short at shutdown.
const MAX_BACKLOG: usize = 4096;
/// A connection that has been idle for less than this is likely to be sending its next request.
const MIN_IDLE_TO_GIVE_WAY: Duration = Duration::from_secs(1);
/// How often a new connection that finds no place looks again.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

type Accepted = (TcpStream, SocketAddr);

/// Returns when the server has closed and so has each connection. Dropping it drops them.
pub(super) async fn serve(
    socket: TcpListener,
    connections: Arc<Connections>,
    lifecycle: Lifecycle,
) {
    let mut open = Open { connections, tasks: JoinSet::new(), places: HashMap::new() };
    let mut waiting = None;
    tokio::select! {
        biased;
        () = lifecycle.closing() => {}
        () = open.accept_all(&socket, &mut waiting) => {}
    }
    for accepted in waiting.into_iter().chain(close_port(socket)) {
        open.spawn(accepted);
    }
    open.places.values().for_each(|activity| activity.closing.cancel());
    while open.tasks.join_next().await.is_some() {}
}

struct Open {
    connections: Arc<Connections>,
    tasks: JoinSet<()>,
    /// The connections that have not been told to give way.
    places: HashMap<task::Id, Arc<Activity>>,
}

impl Open {
    /// Never returns. `waiting` holds the connection that has yet to get a place.
    async fn accept_all(&mut self, socket: &TcpListener, waiting: &mut Option<Accepted>) {
        loop {
            let accepted = tokio::select! {
                biased;
                () = self.one_ends() => continue,
                accepted = socket.accept() => accepted,
            };
            match accepted {
                Ok(accepted) => *waiting = Some(accepted),
                Err(error) if has_left(&error) => continue,
                // Most likely the process has no file descriptor left.
                Err(error) => {
                    tracing::error!(%error, "cannot accept a connection");
                    self.close_idlest();
                    self.one_ends_or_a_moment_passes().await;
                    continue;
                }
            }
            while self.places.len() >= self.connections.limits.max_connections
                && !self.close_idlest()
            {
                self.one_ends_or_a_moment_passes().await;
            }
            waiting.take().into_iter().for_each(|accepted| self.spawn(accepted));
        }
    }

    fn spawn(&mut self, (stream, peer): Accepted) {
        let activity = Arc::new(Activity::new());
        let task = self.tasks.spawn(self.connections.clone().serve(stream, peer, activity.clone()));
        self.places.insert(task.id(), activity);
    }

    /// Whether one has given way.
    fn close_idlest(&mut self) -> bool {
        // Those that gave way take a moment to go, and must not pile up meanwhile.
        if self.tasks.len() >= self.connections.limits.max_connections.saturating_mul(2) {
            return false;
        }
        let idle =
            self.places.iter().filter_map(|(id, activity)| Some((*id, activity.idle_since()?)));
        let idlest = idle.min_by_key(|(_, since)| *since);
        let idlest = idlest.filter(|(_, since)| since.elapsed() >= MIN_IDLE_TO_GIVE_WAY);
        let Some(activity) = idlest.and_then(|(id, _)| self.places.remove(&id)) else {
            return false;
        };
        activity.closing.cancel();
        true
    }

    async fn one_ends(&mut self) {
        let Some(ended) = self.tasks.join_next_with_id().await else {
            return std::future::pending().await;
        };
        self.places.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
    }

    async fn one_ends_or_a_moment_passes(&mut self) {
        tokio::select! {
            () = self.one_ends() => {}
            () = sleep(RETRY_INTERVAL) => {}
        }
    }
}

fn has_left(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::ConnectionAborted | ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset
    )
}

/// Closes the port, and gives the connections that were waiting to be accepted. Closing alone would
/// reset them, and a proxy cannot tell from a reset that its request did not run.
fn close_port(socket: TcpListener) -> Vec<Accepted> {
    // tokio's `accept` knows only of connections that its event loop has heard of.
    let Ok(socket) = socket.into_std() else { return Vec::new() };
    let accept = || {
        let (stream, peer) = socket.accept()?;
        stream.set_nonblocking(true)?;
        io::Result::Ok((TcpStream::from_std(stream)?, peer))
    };
    // Some systems give an error for a client that has left, and others wait behind it.
    let attempts = std::iter::repeat_with(accept).take(MAX_BACKLOG);
    let is_last = |error: &io::Error| error.kind() == ErrorKind::WouldBlock;
    attempts.take_while(|attempt| !attempt.as_ref().is_err_and(is_last)).flatten().collect()
}
