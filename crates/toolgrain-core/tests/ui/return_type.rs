use toolgrain_core::Tool;

async fn count() -> u32 {
    1
}

fn main() {
    _ = Tool::new("count", count);
}
