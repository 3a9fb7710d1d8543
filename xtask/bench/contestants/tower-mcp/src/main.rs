//! The workloads on tower-mcp: stateless, with JSON responses, and with its schema validation
//! and its `serverInfo` stamp left off.

use std::collections::HashMap;
use std::convert::Infallible;

use serde::{Serialize, de::DeserializeOwned};
use tower::{Layer, Service, ServiceBuilder};
use tower_mcp::extract::{Context, Json};
use tower_mcp::oauth::{JwtValidator, ProtectedResourceMetadata, ScopePolicy};
use tower_mcp::protocol::*;
use tower_mcp::stateless::StatelessConfig;
use tower_mcp::transport::CatchError;
use tower_mcp::{HttpTransport, JsonRpcService, McpRouter, McpTracingLayer, StdioTransport};
use tower_mcp::{PromptBuilder, RequestContext, ResourceBuilder, ResourceTemplateBuilder};
use tower_mcp::{Result, RouterRequest, RouterResponse, Tool, ToolBuilder, schemars::JsonSchema};
use workload::{Count, Greet, Items, Mode, Orders, Profile, Search, Text, fixtures, serve};

fn tool<I>(
    builder: ToolBuilder,
    run: impl Fn(I) -> Result<CallToolResult> + Send + Sync + 'static,
) -> Tool
where
    I: JsonSchema + DeserializeOwned + Send + Sync + 'static,
{
    builder.handler(move |input| std::future::ready(run(input))).build()
}

fn text(text: String) -> Result<CallToolResult> {
    Ok(CallToolResult::text(text))
}

/// Faster than `CallToolResult::from_serialize`, which indents the text.
fn structured(value: impl Serialize) -> Result<CallToolResult> {
    let mut result = CallToolResult::text(serde_json::to_string(&value)?);
    result.structured_content = Some(serde_json::to_value(value)?);
    Ok(result)
}

async fn work(context: Context, Json(input): Json<Count>) -> Result<CallToolResult> {
    for step in 1..=workload::PROGRESS_REPORTS {
        context.report_progress(step.into(), None, None).await;
    }
    text(fixtures::prose(input.count))
}

async fn sign(context: RequestContext, input: Text) -> Result<RequestOutcome<CallToolResult>> {
    if let Some(InputResponse::Elicit(answer)) =
        context.input_responses().and_then(|all| all.get("signer"))
        && let Some(ElicitFieldValue::String(name)) =
            answer.content.as_ref().and_then(|form| form.get("name"))
    {
        return text(input.signed_by(name)).map(RequestOutcome::Complete);
    }
    let form = ElicitRequestParams::Form(ElicitFormParams {
        mode: None,
        message: workload::QUESTION.into(),
        requested_schema: ElicitFormSchema::new().string_field("name", None, true),
        meta: None,
    });
    let questions = [("signer".into(), InputRequest::Elicit(form))];
    Ok(RequestOutcome::InputRequired(InputRequiredResult::with_requests(questions.into())))
}

fn router(profile: Profile) -> McpRouter {
    let router = McpRouter::new().server_info("bench", "1.0.0");
    let named = |name: &str| ToolBuilder::new(name);
    if let Some(names) = profile.catalog() {
        let described = names.map(|name| named(&name).description(workload::SEARCH_DESCRIPTION));
        return router
            .tools(described.map(|builder| tool(builder, |input: Search| text(input.query))));
    }
    let review = PromptBuilder::new("review").required_arg("text", "").handler(
        async |mut arguments: HashMap<String, String>| {
            Ok(GetPromptResult::user_message(arguments.remove("text").unwrap_or_default()))
        },
    );
    let router = router
        .tools([
            tool(named("greet"), |input: Greet| text(workload::greeting(&input.name))),
            tool(named("total"), |items: Items| text(items.total())),
            tool(named("items").output_schema_for::<Items>(), |input: Count| {
                structured(fixtures::items(input.count))
            }),
            tool(named("prose"), |input: Count| text(fixtures::prose(input.count))),
            tool(named("echo"), |input: Text| text(input.text)),
            tool(named("image"), |input: Count| {
                Ok(CallToolResult::image(fixtures::image_base64(input.count), "image/png"))
            }),
            tool(named("orders").output_schema_for::<Orders>(), |orders: Orders| {
                structured(orders)
            }),
            named("work").extractor_handler((), work).build(),
            named("sign").mrtr_handler(sign).build(),
        ])
        .resources(
            fixtures::RESOURCES
                .map(|(uri, length)| ResourceBuilder::new(uri).text(fixtures::prose(length))),
        )
        .prompt(review.build());
    profile.templates().fold(router, |router, (name, template)| {
        let read = async |uri: String, variables: HashMap<String, String>| {
            let count = variables["count"]
                .parse()
                .map_err(|_| tower_mcp::Error::invalid_params("count"))?;
            Ok(ReadResourceResult::text(uri, fixtures::prose(count)))
        };
        router.resource_template(ResourceTemplateBuilder::new(template).name(name).handler(read))
    })
}

async fn direct<S>(service: S) -> anyhow::Result<()>
where
    S: Service<RouterRequest, Response = RouterResponse, Error = Infallible, Future: Send>,
    S: Clone + Send + 'static,
{
    let mut service = JsonRpcService::new(service);
    serve::batches(async |_, message, output| {
        let response = service.call_message(serde_json::from_str(&message)?).await?;
        serde_json::to_writer(&mut *output, &response)?;
        output.push(b'\n');
        Ok(())
    })
    .await
}

fn main() -> anyhow::Result<()> {
    serve::main(async |mode, profile| {
        let layers = ServiceBuilder::new()
            .load_shed()
            .concurrency_limit(workload::LAYER_CONCURRENCY)
            .timeout(workload::LAYER_TIMEOUT)
            .into_inner();
        let router = router(profile);
        if mode == Mode::Handle {
            return match profile {
                Profile::Layers => direct(CatchError::new(layers.layer(router))).await,
                Profile::Tracing => direct(McpTracingLayer::new().layer(router)).await,
                _ => direct(router).await,
            };
        }
        if mode == Mode::Stdio {
            let mut stdio = StdioTransport::new(router);
            return Ok(match profile {
                Profile::Layers => stdio.layer(layers).run().await,
                Profile::Tracing => stdio.layer(McpTracingLayer::new()).run().await,
                _ => stdio.run().await,
            }?);
        }
        let http =
            HttpTransport::new(router).stateless(StatelessConfig::new()).stamp_server_info(false);
        let app = match profile {
            Profile::Layers => http.layer(layers).into_router(),
            Profile::Tracing => http.layer(McpTracingLayer::new()).into_router(),
            Profile::Jwt => http.into_oauth_router(
                JwtValidator::from_rsa_pem(std::env::var(workload::PEM_VARIABLE)?.as_bytes())?
                    .expected_issuer(workload::ISSUER)
                    .expected_audience(workload::AUDIENCE),
                ProtectedResourceMetadata::new(workload::AUDIENCE)
                    .authorization_server(workload::ISSUER),
                ScopePolicy::new().default_scope(workload::SCOPE),
            )?,
            _ => http.into_router(),
        };
        // At the root, since any other path would add the cost of nesting.
        serve::router("/", app).await
    })
}
