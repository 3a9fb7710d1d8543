//! Who hears what.

use toolgrain_core::{Credentials, Group, HandleOptions, Resource, Server};
use toolgrain_tests::{listening::Listener, talkative::talkative};

use super::{INBOX, TOOLS, assert_follows, assert_hears, follow};
use crate::support::*;

fn protected() -> Server {
    talkative(builder().auth(auth())).build().unwrap()
}

async fn follow_as(server: &Server, token: &str, uris: &[&str]) -> Listener {
    follow(server, uris, signed_in(server, token).await).await
}

fn report() -> Resource {
    Resource::new("a://report", "report", || async { "" }).subscribable()
}

#[tokio::test(start_paused = true)]
async fn nobody_hears_of_what_they_cannot_read() {
    let server = protected();
    let uris = ["notes://ann/1", "notes://bob/1", "notes://bob/../../ann/1", "notes://%61nn/1"];
    let mut bob = follow_as(&server, "bob:", &uris).await;
    assert_follows(&bob, &["notes://bob/1"]);
    server.notifier().resource_updated("notes://ann/1");
    server.notifier().only("bob").resource_updated("notes://ann/1");
    assert_hears(&mut bob, &[]).await;
}

#[tokio::test(start_paused = true)]
async fn only_reaches_one_subject() {
    let server = protected();
    let mut ann = follow_as(&server, "ann:", &[INBOX]).await;
    let mut bob = follow_as(&server, "bob:", &[INBOX]).await;
    let notifier = server.notifier().only("ann");
    notifier.tools_changed();
    notifier.resource_updated(INBOX);
    assert_hears(&mut ann, &[TOOLS, INBOX]).await;
    assert_hears(&mut bob, &[]).await;
}

#[tokio::test(start_paused = true)]
async fn a_replacement_that_takes_a_resource_away_silences_it() {
    let server = protected();
    let replace =
        |resource| server.replace_group("extras", Group::new().resource(resource)).unwrap();
    replace(report());
    let mut ann = follow_as(&server, "ann:admin", &["a://report"]).await;
    let mut bob = follow_as(&server, "bob:", &["a://report"]).await;
    for stricter in
        [report().required_scopes(["admin"]), report().visible_if(|it| it.subject() == "ann")]
    {
        replace(stricter);
        server.notifier().resource_updated("a://report");
        assert_hears(&mut ann, &["a://report"]).await;
        assert_hears(&mut bob, &[]).await;
    }
    replace(report());
    assert_hears(&mut bob, &["a://report"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_list_notice_goes_only_to_those_whose_list_changed() {
    let server = protected();
    let mut ann = follow_as(&server, "ann:", &[]).await;
    let mut bob = follow_as(&server, "bob:", &[]).await;
    let anns = Group::new().tool(named("own").visible_if(|it| it.subject() == "ann"));
    for group in [anns, Group::new()] {
        server.replace_group("extras", group).unwrap();
        assert_hears(&mut ann, &[TOOLS]).await;
        assert_hears(&mut bob, &[]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn anonymous_callers_follow_what_is_public_on_half_of_the_streams() {
    let builder = talkative(builder().auth(auth())).resource(report().public());
    let server = builder.max_streams(2).build().unwrap();
    let anonymous = async || {
        let options =
            HandleOptions::new().auth(server.authorize(Credentials::none()).await.unwrap());
        follow(&server, &[INBOX, "a://report"], options).await
    };
    let first = anonymous().await;
    assert_follows(&first, &["a://report"]);
    assert_contains(anonymous().await.first.to_string(), "`max_streams`");
    assert_follows(&follow_as(&server, "ann:", &[INBOX]).await, &[INBOX]);
}
