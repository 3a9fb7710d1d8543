//! An open template beside guarded and hidden definitions: it must not be a way around them.

use serde_json::{Value, json};
use toolgrain_core::{
    Args, ErrorCode, Identity, Page, Partial, Resource, ResourceLink, ServerBuilder,
    testing::Client,
};

use crate::support::*;

/// A definition that answers with its own URI or template.
pub(crate) fn define(uri: &'static str) -> Resource {
    let handler = move || async move { uri };
    if uri.contains('{') {
        Resource::template(uri, "it", handler)
    } else {
        Resource::new(uri, "it", handler)
    }
}

pub(crate) fn guarded(uri: &'static str) -> Resource {
    define(uri).required_scopes(["admin"])
}

pub(crate) fn only_for(subject: &'static str, uri: &'static str) -> Resource {
    define(uri).visible_if(move |who| who.subject() == subject)
}

pub(crate) fn serving(resources: impl IntoIterator<Item = Resource>) -> ServerBuilder {
    resources.into_iter().fold(builder().auth(auth()), ServerBuilder::resource)
}

pub(crate) fn user(client: &Client, subject: &str) -> Client {
    client.clone().identity(Identity::new(subject))
}

fn admin(client: &Client) -> Client {
    client.clone().identity(Identity::new("root").with_scopes(["admin"]))
}

#[tokio::test]
async fn each_spelling_of_a_uri_chooses_the_same_definition() {
    for (open, private, spellings) in [
        (
            "file:///{+path}",
            "file:///private/{+path}",
            &[
                "file:///%70rivate/key",
                "file:///pr%69vate/%6bey",
                "FILE:///private/key",
                "file:////private/key",
                "file:///./private/key",
                "file:///open/%2E%2e/private/key",
            ][..],
        ),
        ("a://h/{+path}", "a://h/b/c", &["a://h/b//c", "a://h/b/c/", "a://H/b/c", "a://h/b/c?#"]),
        ("a://{+path}", "a://Vault/{key}", &["a://vault/k", "a://VAULT/k/", "a://%76ault//k"]),
        ("a:{who}", "a:ann@b:c", &["a:ann%40b:c", "a:ann@b%3Ac", "a:ann%40b%3ac"]),
        ("a:{who}", "a:ann%40b%20c", &["a:ann@b c"]),
        ("a:{name}", "a:caf%C3%A9", &["a:café", "a:caf%c3%a9"]),
        ("a:{name}", "a:100%25", &["a:100%", "a:%3100%"]),
        ("a:s{?x,y}", "a:s?x=1/2&y=", &["a:s?y&x=1%2F2", "a:s?&%78=1/2&&y="]),
        ("a:s{?x,y}", "a:s?x={x}&y=2", &["a:s?y=2&x=1"]),
    ] {
        let client = client(serving([define(open), guarded(private)]));
        for revision in revisions() {
            let client = client.clone().revision(revision);
            for uri in spellings {
                let refusal = user(&client, "ann").read(uri).await.expect_err(uri);
                assert_eq!(refusal.code(), ErrorCode::UNAUTHORIZED, "{uri}");
                assert_eq!(admin(&client).read(uri).await.expect(uri).text(), private);
            }
        }
    }
}

#[tokio::test]
async fn a_guard_holds_on_the_same_site_and_where_templates_only_overlap() {
    let site = [
        "https://intra.example/a",
        "https://intra.example:443/a",
        "https://intra.example:0443/a",
        "https://intra.example:/a",
        "https://INTRA.example./a",
        "https://u:p@intra.example/a",
    ];
    for (open, private, refused, served) in [
        (
            "https://{+url}",
            "https://intra.example/{+path}",
            &site[..],
            "https://intra.example:8443/a",
        ),
        ("https://{+url}", "https://intra.example:443/a", &site, "https://intra.example/b"),
        (
            "file:///{+path}.json",
            "file:///hr/{+path}",
            &["file:///hr/pay.json"],
            "file:///it/a.json",
        ),
    ] {
        let client = client(serving([define(open), guarded(private)]));
        let hiding = crate::support::client(serving([define(open), only_for("root", private)]));
        for uri in refused {
            let error = user(&client, "ann").read(uri).await.unwrap_err();
            assert!(error.auth_error().is_some(), "{uri}: {error}");
            assert_refused(
                user(&hiding, "ann").read(uri).await,
                ErrorCode::INVALID_PARAMS,
                "not found",
            );
            admin(&client).read(uri).await.unwrap();
        }
        user(&client, "ann").read(served).await.unwrap();
    }
}

#[tokio::test]
async fn an_added_query_or_fragment_does_not_shed_a_guard() {
    for (open, private, uri, elsewhere) in [
        ("a://{id}{?limit}", "a://7", "a://7?limit=5", "a://8?limit=5"),
        ("a://{id}#{part}", "a://7", "a://7#top", "a://8#top"),
        ("a://s{?tag,n}", "a://s?tag=pay", "a://s?n=5&tag=pay", "a://s?n=5&tag=fun"),
        ("a://s{?id,n}", "a://s?id=x{id}", "a://s?n=5&id=x1", "a://s?n=5&id=y1"),
        ("a:{+p}?format=raw", "a:own/{+p}", "a:own/key?format=raw", "a:any/key?format=raw"),
    ] {
        let scoped = client(serving([define(open), guarded(private)]));
        assert_refused(user(&scoped, "ann").read(uri).await, ErrorCode::UNAUTHORIZED, "admin");
        assert_eq!(admin(&scoped).read(uri).await.unwrap().text(), open);
        assert_eq!(user(&scoped, "ann").read(elsewhere).await.unwrap().text(), open);

        let hidden = client(serving([define(open), only_for("root", private)]));
        assert_refused(
            user(&hidden, "ann").read(uri).await,
            ErrorCode::INVALID_PARAMS,
            "not found",
        );
    }
}

#[tokio::test]
async fn a_more_specific_open_definition_is_an_exception_to_a_guard() {
    let client = client(serving([
        guarded("a://all"),
        define("a://all?tag=news"),
        guarded("a:///{+path}"),
        define("a:///open/{+path}{?limit}"),
    ]));
    for uri in ["a://all?tag=news", "a:///open/b?limit=5"] {
        user(&client, "ann").read(uri).await.unwrap();
    }
}

#[tokio::test]
async fn a_hidden_definition_is_answered_as_the_open_one_answers_for_nothing() {
    let nothing = || Resource::template("file:///{+path}", "file", || async { None::<String> });
    let kinds: [fn(Resource) -> Resource; 3] =
        [|open| open, Resource::public, |open| open.required_scopes(["files"])];
    for kind in kinds {
        let hidden = [only_for("root", "file:///staff/{+path}"), only_for("root", "file:///plan")];
        let with = client(serving([kind(define("file:///{+path}"))].into_iter().chain(hidden)));
        let without = client(serving([kind(nothing())]));
        for uri in
            ["file:///staff/pay", "file:///%73taff/pay", "file:///staff/a%5C", "file:///plan"]
        {
            for revision in revisions() {
                let refusals = async |client: &Client| {
                    let anonymous = client.clone().revision(revision);
                    let to_ann = user(&anonymous, "ann").read(uri).await.expect_err(uri);
                    format!("{to_ann:?} {:?}", anonymous.read(uri).await.expect_err(uri))
                };
                assert_eq!(refusals(&with).await, refusals(&without).await);
            }
        }
        let reply = user(&with, "root").read("file:///staff/pay").await.unwrap();
        assert_eq!(reply.text(), "file:///staff/{+path}");
    }
}

#[tokio::test]
async fn tenants_can_have_equally_ranked_templates() {
    let client = client(serving([
        only_for("ann", "a://x/{a}"),
        only_for("bob", "a://x/{b}"),
        only_for("cat", "a://{c}/y"),
        define("a://{open}/z"),
        only_for("ann", "b://{a}"),
        define("b://{others}"),
    ]));
    for (subject, uri, expected) in [
        ("ann", "a://x/y", Some("a://x/{a}")),
        ("bob", "a://x/y", Some("a://x/{b}")),
        ("cat", "a://x/y", Some("a://{c}/y")),
        ("dan", "a://x/y", None),
        ("dan", "a://x/z", None),
        ("dan", "b://1", Some("b://{others}")),
    ] {
        let text = user(&client, subject).read(uri).await.ok().map(|reply| reply.text());
        assert_eq!(text.as_deref(), expected, "{subject} {uri}");
    }
}

const FILES: [&str; 8] =
    ["a", "private/1", "private/2", "private/3", "private/4", "q", "staff/pay", "z"];

fn with_private_files(files: Resource) -> ServerBuilder {
    serving([files, guarded("file:///private/{+path}"), only_for("root", "file:///staff/{+path}")])
}

#[tokio::test]
async fn a_listing_leaves_out_what_its_caller_cannot_read_and_still_fills_its_pages() {
    let links = || FILES.into_iter().map(|path| ResourceLink::new(format!("file:///{path}"), path));
    let all = move || async move { links().collect::<Vec<_>>() };
    let paged = move |page: Page| async move {
        let after = page.after.unwrap_or_default();
        let start = FILES.iter().take_while(|path| format!("file:///{path}") <= after).count();
        links().skip(start).take(page.limit).collect::<Vec<_>>()
    };
    for files in [define("file:///{+path}").list(all), define("file:///{+path}").list(paged)] {
        let client = client(with_private_files(files).page_size(2));
        let expected = json!([["file:///a", "file:///q"], ["file:///z"]]);
        assert_eq!(crate::listings::pages(&[user(&client, "ann")]).await, expected);
        assert_eq!(crate::listings::pages(&[admin(&client)]).await.as_array().unwrap().len(), 4);
    }
}

async fn suggestions(client: &Client, template: &str, name: &str, others: Value) -> Value {
    let params = json!({
        "ref": { "type": "ref/resource", "uri": template },
        "argument": { "name": name, "value": "" },
        "context": { "arguments": others },
    });
    client.request("completion/complete", params).await.unwrap().result["completion"].take()
}

#[tokio::test]
async fn completion_leaves_out_what_its_caller_cannot_read() {
    let paths = || async { FILES.map(String::from).to_vec() };
    let files = client(with_private_files(define("file:///{+path}").complete("path", paths)));
    let of = async |caller| suggestions(&caller, "file:///{+path}", "path", json!({})).await;
    let expected = json!({ "values": ["a", "q", "z"], "total": 3, "hasMore": false });
    assert_eq!(of(user(&files, "ann")).await, expected);
    assert_eq!(of(admin(&files)).await["total"], FILES.len());

    let template = "file:///{folder}/{name}";
    let names = |_: Partial| async { vec!["open".to_owned(), "staff".to_owned()] };
    let nested = Resource::template(template, "it", |_: Args<Value>| async { "" });
    let nested = nested.complete("folder", names).complete("name", names);
    let ann = user(&client(with_private_files(nested)), "ann");
    assert_eq!(suggestions(&ann, template, "folder", json!({})).await["values"], json!(["open"]));
    for (folder, total) in [("open", 2), ("staff", 0), ("./staff", 0), ("staff/", 0)] {
        let found = suggestions(&ann, template, "name", json!({ "folder": folder })).await;
        assert_eq!(found["total"], total, "{folder}");
    }
}

#[tokio::test]
async fn a_rule_that_panics_over_a_listed_uri_fails_only_that_request() {
    let files = define("a://{+path}")
        .list(|| async { vec![ResourceLink::new("a://staff/pay", "pay")] })
        .complete("path", || async { vec!["staff/pay".to_owned()] });
    let staff = define("a://staff/{+path}").visible_if(|_| panic!("no rule"));
    let ann = user(&client(serving([files, staff]).on_error(|_| {})), "ann");
    let params = json!({
        "ref": { "type": "ref/resource", "uri": "a://{+path}" },
        "argument": { "name": "path", "value": "" },
    });
    for method in ["resources/list", "completion/complete"] {
        let refusal = ann.request(method, params.clone()).await.unwrap_err();
        assert_eq!(refusal.code(), ErrorCode::INTERNAL_ERROR);
    }
}

#[test]
fn two_spellings_of_one_definition_fail_the_build() {
    for (one, other) in [
        ("a://b/c", "A://B/%63/"),
        ("a://b?x=1&y=2", "a://b?y=2&x=1"),
        ("a:///café/{x}", "a:///caf%C3%A9//{x}"),
        ("a://B/{x}{?y,z}", "a://b/{x}{?z,y}"),
    ] {
        assert_mistake(serving([define(one), define(other)]).build(), "another spelling");
    }
}
