use toolgrain_core::Tool;

async fn motto() -> std::io::Result<String> {
    std::fs::read_to_string("motto.txt")
}

fn main() {
    _ = Tool::new("motto", motto);
}
