//! A search, skills and a view.

use toolgrain_core::{Args, Group, ServerBuilder, Structured, Tool};
use toolgrain_plugins::{Apps, Search, SkillFolder, Skills, View};
use workload::{Orders, PluginSizes, fixtures};

pub fn add(builder: ServerBuilder, sizes: PluginSizes) -> ServerBuilder {
    builder
        .plugin(Search::new(tools(sizes.tools)))
        .plugin(Skills::new().folder(skills(sizes.skills)))
        .plugin(Apps::new().view(View::new("page", fixtures::page(sizes.view_bytes))))
}

fn tools(count: usize) -> Group {
    let place_orders = |Args(orders): Args<Orders>| async { Structured(orders) };
    let wanted = Tool::new("place_orders", place_orders).description("Place orders for a ferry.");
    let others = fixtures::descriptions(120).zip(1..count).map(|(description, n)| {
        let handler = |Args(input): Args<workload::Search>| async { input.query };
        Tool::new(format!("search_{n}"), handler).description(description)
    });
    others.fold(Group::new().tool(wanted), Group::tool)
}

fn skills(count: usize) -> SkillFolder {
    let files = fixtures::descriptions(120).zip(0..count).flat_map(|(description, n)| {
        let manifest =
            format!("---\nname: skill-{n}\ndescription: \"{description}\"\n---\nRead on.");
        [("SKILL.md", manifest), ("references/notes.md", fixtures::prose(2048))]
            .map(|(name, text)| (format!("skill-{n}/{name}"), text))
    });
    SkillFolder::from_files(files)
}
