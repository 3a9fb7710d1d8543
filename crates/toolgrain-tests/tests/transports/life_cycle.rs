//! The claim, the start and the closing of both kinds of transport.

use std::sync::{Arc, OnceLock};

use tokio::time::sleep;
use toolgrain_core::{Auth, ErrorCode, Server, Tool};
use toolgrain_tests::direct::Reports;
use toolgrain_transport::{Endpoint, TransportError, TransportHandle};

use crate::support::{
    now,
    probe::{Fault, KINDS, Kind, Probe, Step},
    rig::{builder, hold_tool},
    settle,
    wire::{assert_refused, call, ping, pong, said},
};

fn reporting_server() -> (Server, Reports) {
    let reports = Reports::default();
    (builder().on_error(reports.sink()).build().unwrap(), reports)
}

async fn assert_serves(probe: &Probe) {
    probe.deliver(ping(7));
    settle().await;
    assert_eq!(probe.sent().last(), Some(&pong(7)));
}

async fn assert_closes_once(handle: &TransportHandle, probe: &Probe) {
    now(handle.closed()).await.expect("it is still open");
    let steps = probe.steps();
    assert_eq!(steps.iter().position(|step| *step == Step::Close), Some(steps.len() - 1));
}

#[tokio::test(start_paused = true)]
async fn a_second_transport_on_any_clone_is_refused_and_the_first_keeps_running() {
    for (first_kind, second_kind) in KINDS.into_iter().flat_map(|kind| KINDS.map(|to| (kind, to))) {
        let (server, first, second) =
            (builder().build().unwrap(), Probe::default(), Probe::default());
        first.run(first_kind, &server).await.unwrap();

        let refusal = second.run(second_kind, &server.clone()).await.unwrap_err();
        assert!(matches!(refusal, TransportError::Claimed), "{refusal}");
        assert_eq!(second.steps(), []);
        assert_serves(&first).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_claim_comes_before_the_start_and_an_abandoned_start_gives_it_back() {
    for kind in KINDS {
        let (server, stuck) = (builder().build().unwrap(), Probe::faulty(Step::Start, Fault::Hang));
        let mut starting = Box::pin(stuck.run(kind, &server));
        assert!(now(&mut starting).await.is_none());
        assert!(matches!(Probe::default().run(kind, &server).await, Err(TransportError::Claimed)));

        drop(starting);
        Probe::default().run(kind, &server).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_fork_has_a_transport_and_a_closing_of_its_own() {
    for kind in KINDS {
        let (server, first, second) =
            (builder().build().unwrap(), Probe::default(), Probe::default());
        let handle = first.run(kind, &server).await.unwrap();
        second.run(kind, &server.fork()).await.unwrap();

        handle.close();
        assert_closes_once(&handle, &first).await;
        assert_serves(&second).await;
        Probe::default().run(kind, &server.fork()).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_protected_server_takes_only_a_request_transport() {
    let server = builder().auth(Auth::external(|_| None)).build().unwrap();
    let probe = Probe::default();
    let refusal = probe.run(Kind::Messages, &server).await.unwrap_err();
    assert!(matches!(refusal, TransportError::Protected), "{refusal}");
    assert_eq!(probe.steps(), []);

    probe.run(Kind::Requests, &server).await.unwrap();
    probe.deliver(ping(1));
    settle().await;
    assert_eq!(probe.sent()[0]["error"]["code"], ErrorCode::UNAUTHORIZED.0);
}

#[tokio::test(start_paused = true)]
async fn a_failed_start_cleans_up_and_leaves_the_server_to_another_transport() {
    for (kind, fault) in KINDS.into_iter().flat_map(|it| [(it, Fault::Fail), (it, Fault::Panic)]) {
        let (server, broken) = (builder().build().unwrap(), Probe::faulty(Step::Start, fault));
        let error = broken.run(kind, &server).await.unwrap_err();
        assert!(error.to_string().contains("Start broke"), "{error}");
        assert_eq!(broken.steps(), [Step::Start, Step::Close]);

        let next = Probe::default();
        next.run(kind, &server).await.unwrap();
        broken.call_close();
        assert_serves(&next).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_during_the_start_runs_only_if_the_start_succeeds() {
    let (hold, mut calls) = hold_tool();
    let server = builder().tool(hold).build().unwrap();
    let (mut broken, mut sound) = (Probe::faulty(Step::Start, Fault::Fail), Probe::default());
    (broken.early, sound.early) = (vec![call(1, "hold")], vec![call(2, "hold")]);

    broken.run(Kind::Messages, &server).await.unwrap_err();
    assert!(now(calls.recv()).await.is_none());

    sound.run(Kind::Messages, &server).await.unwrap();
    now(calls.recv()).await.flatten().unwrap().finish("early");
    settle().await;
    assert_eq!(sound.sent(), [said(2, "early")]);
}

#[tokio::test(start_paused = true)]
async fn closing_is_terminal_and_idempotent_whoever_begins() {
    let ways: [fn(&Server, &TransportHandle, &Probe); 4] = [
        |server, _, _| server.lifecycle().close(),
        |_, handle, _| handle.close(),
        |_, handle, _| handle.abort(),
        |_, _, probe| probe.call_close(),
    ];
    for (kind, close) in KINDS.into_iter().flat_map(|kind| ways.map(|way| (kind, way))) {
        let (server, probe) = (builder().build().unwrap(), Probe::default());
        let handle = probe.run(kind, &server).await.unwrap();
        close(&server, &handle, &probe);
        close(&server, &handle, &probe);
        assert_closes_once(&handle, &probe).await;

        ways.iter().for_each(|close| close(&server, &handle, &probe));
        probe.deliver(ping(1));
        settle().await;
        assert_eq!(probe.steps(), [Step::Start, Step::Close]);
        match kind {
            Kind::Messages => assert!(probe.sent().is_empty()),
            Kind::Requests => {
                assert_refused(&probe.sent()[0], Some(1), ErrorCode::UNAVAILABLE, "shutting down");
            }
        }
        assert!(matches!(Probe::default().run(kind, &server).await, Err(TransportError::Closed)));
        assert!(handle.error().is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_closes_its_transport_is_still_answered() {
    for kind in KINDS {
        let running = Arc::new(OnceLock::<TransportHandle>::new());
        let own = running.clone();
        let quit = move || async move {
            own.wait().close();
            tokio::task::yield_now().await;
            "bye"
        };
        let (server, probe) =
            (builder().tool(Tool::new("quit", quit)).build().unwrap(), Probe::default());
        running.set(probe.run(kind, &server).await.unwrap()).unwrap();

        probe.deliver(call(1, "quit"));
        assert_closes_once(running.wait(), &probe).await;
        assert_eq!(probe.sent(), [said(1, "bye")]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_transport_can_close_from_inside_each_of_its_methods() {
    let cases = [Step::Start, Step::Send, Step::Flush, Step::Close]
        .map(|step| (Kind::Messages, step))
        .into_iter()
        .chain([Step::Start, Step::Close].map(|step| (Kind::Requests, step)));
    for (kind, step) in cases {
        let probe = Probe::faulty(step, Fault::Reenter);
        let handle = probe.run(kind, &builder().build().unwrap()).await.unwrap();
        probe.deliver(ping(1));
        if step == Step::Close {
            handle.close();
        }
        assert_closes_once(&handle, &probe).await;
    }
}

#[tokio::test(start_paused = true)]
async fn on_error_can_close_from_inside_a_callback() {
    for kind in KINDS {
        let probe = Probe::default();
        let own = probe.clone();
        let server = builder().on_error(move |_| own.call_close()).build().unwrap();
        let handle = probe.run(kind, &server).await.unwrap();
        probe.call_error("trouble");
        assert_closes_once(&handle, &probe).await;
    }
}

#[tokio::test(start_paused = true)]
async fn errors_are_reported_and_the_transport_goes_on_with_no_handle() {
    for kind in KINDS {
        let ((server, reports), probe) = (reporting_server(), Probe::default());
        let endpoint: Arc<dyn Endpoint> = Arc::new(server);
        let handle = probe.run(kind, &endpoint).await.unwrap();
        probe.call_error("first");
        probe.call_error("second");

        let texts: Vec<_> = reports.take().into_iter().map(|report| report.text).collect();
        assert_eq!(texts, ["transport failed: first", "transport failed: second"]);
        assert_eq!(handle.error().unwrap().to_string(), "first");
        drop(handle);
        assert_serves(&probe).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_fails_or_panics_cancels_the_calls_and_closes() {
    for (step, fault) in
        [Step::Send, Step::Flush].into_iter().flat_map(|it| [(it, Fault::Fail), (it, Fault::Panic)])
    {
        let ((hold, mut calls), reports) = (hold_tool(), Reports::default());
        let server = builder().tool(hold).on_error(reports.sink()).build().unwrap();
        let probe = Probe::faulty(step, fault);
        let handle = probe.run(Kind::Messages, &server).await.unwrap();
        probe.deliver(call(1, "hold"));
        let held = now(calls.recv()).await.flatten().unwrap();

        probe.deliver(ping(2));
        now(held.context.cancelled()).await.expect("the call goes on");
        drop(held);
        assert_closes_once(&handle, &probe).await;
        let cause = format!("{step:?} broke");
        assert!(reports.take_one().text.contains(&cause));
        assert!(handle.error().unwrap().to_string().contains(&cause));
    }
}

#[tokio::test(start_paused = true)]
async fn a_close_that_fails_or_panics_is_reported_and_still_ends() {
    for (kind, fault) in KINDS.into_iter().flat_map(|it| [(it, Fault::Fail), (it, Fault::Panic)]) {
        let ((server, reports), probe) = (reporting_server(), Probe::faulty(Step::Close, fault));
        let handle = probe.run(kind, &server).await.unwrap();
        handle.close();
        assert_closes_once(&handle, &probe).await;
        assert!(reports.take_one().text.contains("Close broke"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_close_that_hangs_has_the_grace_period() {
    for kind in KINDS {
        let (server, probe) = (builder().build().unwrap(), Probe::faulty(Step::Close, Fault::Hang));
        let handle = probe.run(kind, &server).await.unwrap();
        handle.close();
        assert!(now(handle.closed()).await.is_none());
        // A request transport closes while its requests are still in flight.
        if matches!(kind, Kind::Requests) {
            sleep(server.limits().shutdown_timeout).await;
            assert!(now(handle.closed()).await.is_none());
        }
        sleep(server.limits().grace_period).await;
        assert_closes_once(&handle, &probe).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_end_waits_for_a_call_that_outlasts_its_transport() {
    for kind in KINDS {
        let ((hold, mut calls), probe) = (hold_tool(), Probe::default());
        let handle = probe.run(kind, &builder().tool(hold).build().unwrap()).await.unwrap();
        probe.deliver(call(1, "hold"));
        let held = now(calls.recv()).await.flatten().unwrap();

        probe.call_close();
        assert!(now(handle.closed()).await.is_none());
        assert!(held.context.is_cancelled());
        held.finish("late");
        assert_closes_once(&handle, &probe).await;
        assert!(probe.sent().is_empty());
    }
}
