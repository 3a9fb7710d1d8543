use toolgrain_core::Tool;

fn now() -> String {
    "noon".into()
}

fn main() {
    _ = Tool::new("now", now);
}
