//! Replacing a group while the server runs.

use toolgrain_core::{
    ErrorCode, Group, HandleOptions, Prompt, Resource, Server, State, Tool, testing::Client,
};

use toolgrain_tests::listening::Listener;

use crate::{cancellation::start, support::*};

fn gateway(group: Group) -> Server {
    builder().tool(named("own")).replaceable_group("upstream", group).build().unwrap()
}

fn group_of(name: &'static str) -> Group {
    Group::new().tool(named(name))
}

async fn tools(server: &Server) -> String {
    each(&list(&Client::new(server.clone()), "tools/list").await["tools"], "name").join(" ")
}

#[tokio::test]
async fn the_server_and_its_forks_serve_the_new_group() {
    let server = gateway(group_of("old"));
    let fork = server.fork();
    server.replace_group("upstream", group_of("new").prefix("up_")).unwrap();
    for server in [server, fork] {
        assert_eq!(tools(&server).await, "own up_new");
        let client = Client::new(server);
        assert_eq!(run(&client, "up_new").await.unwrap().text(), "new");
        assert_refused(run(&client, "old").await, ErrorCode::INVALID_PARAMS, "Unknown tool");
    }
}

#[tokio::test(start_paused = true)]
async fn a_replacement_with_a_mistake_changes_nothing() {
    let server = gateway(group_of("old"));
    let mut changes = Listener::to_lists(&server).await;
    for (name, group, mistake) in [
        ("upstream", group_of("own"), "more than once"),
        ("upstream", group_of("fine").tool(named("not fine")), "a name is"),
        ("upstream", group_of("new").required_scopes(["a"]), "need `auth`"),
        ("upstream", Group::new().tool(Tool::new("t", |_: State<u8>| async {})), "State<u8>"),
        ("downstream", group_of("new"), "downstream"),
    ] {
        assert_mistake(server.replace_group(name, group), mistake);
        assert_eq!(tools(&server).await, "old own");
    }
    assert!(changes.take().await.is_empty());
}

#[tokio::test]
async fn a_call_in_flight_finishes_on_the_old_definitions() {
    let events = Events::default();
    let version = |version: &'static str| {
        let events = events.clone();
        Group::new().state(version).tool(Tool::new(
            "t",
            |State(version): State<&'static str>| async move {
                events.push("started");
                events.wait_for("replaced").await;
                version
            },
        ))
    };
    let server = gateway(version("old"));
    let in_flight = start(&server, &events, call(LATEST, "t"), HandleOptions::new()).await;
    server.replace_group("upstream", version("new")).unwrap();
    events.push("replaced");
    assert_eq!(run(&Client::new(server), "t").await.unwrap().text(), "new");
    assert_eq!(text(&in_flight.await.unwrap().unwrap()), "old");
}

#[tokio::test]
async fn a_new_group_inherits_the_servers_state_and_protection() {
    let builder =
        builder().auth(auth()).state("shared").replaceable_group("upstream", Group::new());
    let server = builder.build().unwrap();
    let anonymous = Client::new(server.clone());
    let reading = || Tool::new("t", |State(text): State<&'static str>| async move { text });
    server.replace_group("upstream", Group::new().tool(reading().public())).unwrap();
    assert_eq!(run(&anonymous, "t").await.unwrap().text(), "shared");
    server.replace_group("upstream", Group::new().tool(reading())).unwrap();
    assert_refused(run(&anonymous, "t").await, ErrorCode::UNAUTHORIZED, "Sign in");
}

#[tokio::test(start_paused = true)]
async fn listeners_hear_once_of_each_list_that_changed() {
    let server = gateway(Group::new());
    let mut changes = Listener::to_lists(&server).await;
    let prompt = || Group::new().prompt(Prompt::new("p", || async { "" }));
    server.replace_group("upstream", prompt()).unwrap();
    server.replace_group("upstream", prompt()).unwrap();
    assert_eq!(changes.methods().await, ["notifications/prompts/list_changed"]);
    assert!(changes.take().await.is_empty());

    let template = Resource::template("a://{b}", "r", || async { "" });
    server.replace_group("upstream", group_of("t").resource(template)).unwrap();
    let expected =
        ["tools", "prompts", "resources"].map(|list| format!("notifications/{list}/list_changed"));
    assert_eq!(changes.methods().await, expected);
}

#[tokio::test]
async fn concurrent_replacements_are_atomic_and_undo_none_of_each_other() {
    let pair = |prefix: String| group_of("a").tool(named("b")).prefix(prefix);
    let builder = builder()
        .replaceable_group("x", pair("x0".into()))
        .replaceable_group("y", pair("y0".into()));
    let server = builder.build().unwrap();
    let writers = ["x", "y"].map(|name| {
        let server = server.clone();
        std::thread::spawn(move || {
            for version in 1..=200 {
                server.replace_group(name, pair(format!("{name}{version}"))).unwrap();
            }
        })
    });
    while !writers.iter().all(|writer| writer.is_finished()) {
        let listed = tools(&server).await;
        let versions: Vec<_> = listed.split(' ').map(|name| &name[..name.len() - 1]).collect();
        assert!(matches!(versions[..], [x1, x2, y1, y2] if x1 == x2 && y1 == y2), "{listed}");
    }
    assert_eq!(tools(&server).await, "x200a x200b y200a y200b");
}
