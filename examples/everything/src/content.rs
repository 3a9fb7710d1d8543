//! Tools that return each kind of content, or fail.

use toolgrain_core::{Content, Group, ResourceContents, ResourceLink, Tool, ToolError};

use crate::{media, resources};

pub fn group() -> Group {
    Group::new()
        .tool(Tool::new("test_simple_text", text).description("Return text."))
        .tool(Tool::new("test_image_content", image).description("Return an image."))
        .tool(Tool::new("test_audio_content", audio).description("Return audio."))
        .tool(Tool::new("test_embedded_resource", embedded).description("Embed a resource."))
        .tool(Tool::new("link", link).description("Link to a resource."))
        .tool(Tool::new("test_multiple_content_types", mixed).description("Return three blocks."))
        .tool(Tool::new("test_error_handling", fail).description("Always fail."))
}

async fn text() -> &'static str {
    "This is a simple text response for testing."
}

async fn image() -> Content {
    Content::image(media::PNG, "image/png")
}

async fn audio() -> Content {
    Content::audio(media::WAV, "audio/wav")
}

async fn embedded() -> Content {
    let contents =
        ResourceContents::text("test://embedded-resource", "This is an embedded resource content.");
    Content::resource(contents.mime_type("text/plain"))
}

async fn link() -> Content {
    Content::link(ResourceLink::new(resources::TEXT_URI, "static-text"))
}

async fn mixed() -> Vec<Content> {
    let data =
        ResourceContents::text("test://mixed-content-resource", r#"{"test":"data","value":123}"#);
    vec![
        Content::text("Multiple content types test:"),
        image().await,
        Content::resource(data.mime_type("application/json")),
    ]
}

async fn fail() -> Result<(), ToolError> {
    Err(ToolError::new("This tool intentionally returns an error for testing"))
}
