use toolgrain_core::Tool;

async fn greet(name: String) -> String {
    name
}

fn main() {
    _ = Tool::new("greet", greet);
}
