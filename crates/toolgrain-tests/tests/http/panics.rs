//! A panic in the user's code costs one request, and is reported once.

use toolgrain_core::{Auth, Context, Progress, Tool};

use crate::support::*;

async fn explode(context: Context) {
    context.progress(Progress::new(1.0));
    tokio::task::yield_now().await;
    panic!("the tool broke");
}

#[tokio::test]
async fn in_a_verifier_a_predicate_or_a_tool() {
    for (mount, protocol) in Mount::with_protocols() {
        let probe = Probe::new();
        let server = probe
            .protected(auth(RESOURCE))
            .tool(Tool::new("explode", explode))
            .tool(Tool::new("ruled", || async {}).visible_if(|_| panic!("the rule broke")));
        let running = mount.start_with(server.build().unwrap(), |options| {
            options.allow_host_if(|_| panic!("the predicate broke"))
        });
        let running = running.await;
        let good = Call::named("whoami").token("ann+read");
        for (call, outcome, cause) in [
            (good.clone().token("panic+read"), (503, Some(-31002)), "the verifier broke"),
            (good.clone().with("host", "a.example"), (500, Some(-32603)), "the predicate broke"),
            (Call::named("ruled").token("ann+read"), (200, Some(-32603)), "the rule broke"),
            (Call::named("explode").token("ann+read"), (200, None), "the tool broke"),
        ] {
            let answer = running.connect(protocol).await.send(call).await;
            assert_eq!(answer.outcome(), outcome, "{cause}");
            assert!(!format!("{answer:?}").contains("broke"), "{answer:?}");
            assert!(probe.reports.take_one().text.contains(cause), "{cause}");
            assert_eq!(probe.take_runs(), 0);
        }
        assert_eq!(running.send(good).await.text(), "ann");
    }
}

#[tokio::test]
async fn in_an_applications_own_login() {
    let probe = Probe::new();
    let server = probe.protected(Auth::external(|_| panic!("the login broke"))).build().unwrap();
    assert_eq!(answer(&handler(&server).build().unwrap(), Call::named("whoami")).await.status, 503);
    assert!(probe.reports.take_one().text.contains("the login broke"));
}

#[tokio::test]
async fn in_a_tool_that_has_begun_to_stream() {
    let probe = Probe::new();
    let server = probe.builder().tool(Tool::new("explode", explode)).build().unwrap();
    let mcp = handler(&server).build().unwrap();
    let response = mcp.handle(Call::watched(NEW, "explode").into_request()).await;
    let [_, last] = &Events::new(response).rest().await[..] else { panic!("not two messages") };
    assert_eq!(last["result"]["isError"], true);
    assert!(probe.reports.take_one().text.contains("the tool broke"));
}
