//! What is sent, and what must come back.

use serde_json::{Value, json};
use workload::fixtures::{self, LARGE_IMAGE, LARGE_TEXT, MANY_ITEMS, RESOURCES, SMALL_TEXT};
use workload::{PluginSizes, Profile};

use crate::load::Expected;

pub const SIGNER: &str = "Ada";
pub const FOLLOWED: &str = RESOURCES[0].0;

/// What a workload needs beyond one request in the current revision and its reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Feature {
    None,
    OlderRevision,
    Repair,
    Progress,
    Question,
    FreshTokens,
    /// Every call is the first of a new process.
    ColdStart,
    /// In the revision of sessions, to a server that has them off.
    NoSession,
    /// Each connection has a session of its own.
    InSession,
    SessionQuestion,
    /// Each call sends a notice to this many sessions.
    Listeners(usize),
    /// Each call makes a task, and polls until it has the result.
    Task,
    /// Each call polls one of this many finished tasks.
    Polls(usize),
}

#[derive(Clone)]
pub struct Workload {
    pub method: &'static str,
    pub params: Value,
    pub expected: Expected,
    pub profile: Profile,
    pub feature: Feature,
    /// Calls in flight: HTTP connections, or pipelined lines.
    pub depth: usize,
    /// Whether the server runs as under `#[tokio::main]`, on both cores.
    pub has_workers: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    Small,
    Large,
    /// `Large`, this many times over.
    Times(usize),
}

impl Size {
    pub fn pick<T>(self, small: T, large: T) -> T {
        if self == Self::Small { small } else { large }
    }

    fn amount(self, small: usize, large: usize) -> usize {
        match self {
            Self::Small => small,
            Self::Large => large,
            Self::Times(times) => times * large,
        }
    }

    fn plugins(self) -> (Profile, PluginSizes) {
        let profile = self.pick(Profile::SmallPlugins, Profile::LargePlugins);
        (profile, profile.plugin_sizes().expect("both have plugins"))
    }

    fn text(self) -> usize {
        self.amount(SMALL_TEXT, LARGE_TEXT)
    }

    fn items(self) -> usize {
        self.amount(1, MANY_ITEMS)
    }

    fn request(self, method: &'static str, params: Value, expected: Expected) -> Workload {
        let depth = self.pick(32, 8);
        Workload {
            method,
            params,
            expected,
            profile: Profile::Plain,
            feature: Feature::None,
            depth,
            has_workers: false,
        }
    }

    pub fn call(self, tool: &str, arguments: Value, expected: Expected) -> Workload {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}), expected)
    }
}

impl Workload {
    pub fn on(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    pub fn with(self, feature: Feature) -> Self {
        Self { feature, ..self }
    }

    pub fn on_workers(self) -> Self {
        Self { has_workers: true, ..self }
    }

    pub fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }
}

pub fn greet() -> Workload {
    Size::Small.call("greet", json!({"name": "Ada"}), Expected::text("Hello, Ada!"))
}

pub fn objects_in(size: Size) -> Workload {
    let items = fixtures::items(size.items());
    size.call("total", json!(items), Expected::text(items.total()))
}

pub fn objects_out(size: Size) -> Workload {
    let count = size.items();
    size.call("items", json!({"count": count}), Expected::Structured(json!(fixtures::items(count))))
}

pub fn prose_out(size: Size) -> Workload {
    size.call("prose", json!({"count": size.text()}), Expected::text(fixtures::prose(size.text())))
}

pub fn prose_both_ways(size: Size) -> Workload {
    echo(size, fixtures::prose(size.text()))
}

pub fn non_ascii(size: Size) -> Workload {
    echo(size, fixtures::non_ascii(size.text()))
}

fn echo(size: Size, text: String) -> Workload {
    size.call("echo", json!({"text": text}), Expected::text(text))
}

pub fn list(profile: Profile) -> Workload {
    let names = profile.catalog().into_iter().flatten().collect();
    Size::Large.request("tools/list", json!({}), Expected::Tools(names)).on(profile)
}

pub fn orders(size: Size) -> Workload {
    let orders = json!(fixtures::orders(size.amount(1, 250)));
    size.call("orders", orders.clone(), Expected::Structured(orders))
}

pub fn image(size: Size) -> Workload {
    let count = size.pick(1024, LARGE_IMAGE);
    let expected = Expected::At("/result/content/0/data", fixtures::image_base64(count));
    size.call("image", json!({"count": count}), expected)
}

/// The last object has a word for its number.
pub fn argument_error(size: Size) -> Workload {
    let mut arguments = json!(fixtures::items(size.items()));
    arguments["items"][size.items() - 1]["id"] = json!("five");
    size.call("total", arguments, Expected::BadArguments(&["five", "].id"]))
}

/// Every object has a word for its number.
pub fn many_errors(count: usize) -> Workload {
    let mut arguments = json!(fixtures::items(count));
    for item in arguments["items"].as_array_mut().into_iter().flatten() {
        item["id"] = json!("five");
    }
    Size::Large.call("total", arguments, Expected::BadArguments(&["items[0].id"]))
}

/// A number in place of every object, which is the most errors that fit in a message.
pub fn densest_errors(count: usize) -> Workload {
    Size::Large.call(
        "total",
        json!({"items": vec![0; count]}),
        Expected::BadArguments(&["items[0]"]),
    )
}

pub fn unknown_keys(count: usize) -> Workload {
    let arguments = (0..count).map(|n| (format!("key{n}"), 0)).collect();
    Size::Large.call("greet", arguments, Expected::BadArguments(&["key0"]))
}

/// Every object has its number as a string.
pub fn repair(size: Size) -> Workload {
    let mut workload = objects_in(size).with(Feature::Repair);
    for item in workload.params["arguments"]["items"].as_array_mut().into_iter().flatten() {
        item["id"] = json!(item["id"].to_string());
    }
    workload
}

fn read(size: Size, uri: &str) -> Workload {
    let expected = Expected::At("/result/contents/0/text", fixtures::prose(size.text()));
    size.request("resources/read", json!({"uri": uri}), expected)
}

pub fn resource(size: Size) -> Workload {
    read(size, RESOURCES[size.pick(0, 1)].0)
}

/// The template in the middle, which is the average case for a linear search.
pub fn template(size: Size) -> Workload {
    read(size, &format!("notes://shelf-500/{}", size.text())).on(Profile::Templates)
}

pub fn prompt(size: Size) -> Workload {
    let text = fixtures::prose(size.text());
    let params = json!({"name": "review", "arguments": {"text": text}});
    size.request("prompts/get", params, Expected::At("/result/messages/0/content/text", text))
}

pub fn progress(size: Size) -> Workload {
    let mut workload = prose_out(size).with(Feature::Progress);
    workload.params["name"] = json!("work");
    workload
}

pub fn question(size: Size) -> Workload {
    let input = workload::Text { text: fixtures::prose(size.text()) };
    size.call("sign", json!({"text": input.text}), Expected::text(input.signed_by(SIGNER)))
        .with(Feature::Question)
}

/// Two of the query's words are in a great many of the tools.
pub fn search(size: Size) -> Workload {
    let query = json!({"query": "place an order for the morning ferry"});
    let expected = Expected::TextStart(r#"{"tools":[{"name":"place_orders""#);
    size.call("search_tools", query, expected).on(size.plugins().0)
}

pub fn found_call(size: Size) -> Workload {
    let Workload { params, expected, .. } = orders(size);
    let call = json!({"name": "place_orders", "arguments": params["arguments"]});
    size.call("call_changing_tool", call, expected).on(size.plugins().0)
}

pub fn skill_list(size: Size) -> Workload {
    let (profile, sizes) = size.plugins();
    size.request("skills/list", json!({}), Expected::Count("/result/skills", sizes.skills))
        .on(profile)
}

pub fn view(size: Size) -> Workload {
    let (profile, sizes) = size.plugins();
    let expected = Expected::At("/result/contents/0/text", fixtures::page(sizes.view_bytes));
    size.request("resources/read", json!({"uri": "ui://page/any.html"}), expected).on(profile)
}

pub fn notice(listeners: usize) -> Workload {
    let call = Size::Small.call("touch", json!({"uri": FOLLOWED}), Expected::text(FOLLOWED));
    call.on(Profile::Sessions).with(Feature::Listeners(listeners)).depth(1)
}

pub fn task(profile: Profile) -> Workload {
    let expected = Expected::At("/result/result/content/0/text", "Hello, Ada!".into());
    Size::Small
        .call("greet_later", json!({"name": "Ada"}), expected)
        .on(profile)
        .with(Feature::Task)
}

pub fn start_up(profile: Profile) -> Workload {
    let call = Size::Small.call("search_999", json!({"query": "ferry"}), Expected::text("ferry"));
    call.on(profile).with(Feature::ColdStart).depth(1)
}
