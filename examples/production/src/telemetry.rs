//! Logs as JSON lines on stdout, and traces and metrics to an OpenTelemetry collector.

use std::time::Duration;

use axum::http::{Request, Response};
use opentelemetry::{global, trace::TracerProvider};
use opentelemetry_http::{Bytes, HttpClient, HttpError, hyper::HyperClient};
use opentelemetry_otlp::{MetricExporter, SpanExporter, WithHttpConfig};
use opentelemetry_sdk::{metrics::SdkMeterProvider, trace::SdkTracerProvider};
use tokio::runtime::Handle;
use toolgrain_core::BoxError;
use tracing_subscriber::{EnvFilter, filter::LevelFilter, prelude::*};

use crate::audit;

const EXPORT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Telemetry(Option<Exporters>);

impl Telemetry {
    pub fn start(has_collector: bool) -> Result<Self, BoxError> {
        let exporters = has_collector.then(Exporters::start).transpose()?;
        let traces = exporters.as_ref().map(|exporters| {
            let tracer = exporters.traces.tracer(env!("CARGO_PKG_NAME"));
            tracing_opentelemetry::layer().with_tracer(tracer).with_filter(LevelFilter::INFO)
        });

        // RUST_LOG chooses what is logged, but a quieter level does not silence the audit log.
        let filter = EnvFilter::builder()
            .with_default_directive(LevelFilter::INFO.into())
            .from_env()?
            .add_directive(format!("{}=info", audit::TARGET).parse()?);
        let logs = tracing_subscriber::fmt::layer().json().flatten_event(true);
        let logs = logs.with_current_span(false).with_filter(filter);

        tracing_subscriber::registry().with(logs).with(traces).try_init()?;
        Ok(Self(exporters))
    }

    /// Sends what is still buffered. It blocks, which needs a runtime with several workers.
    pub fn flush(self) {
        let Some(Exporters { traces, metrics }) = self.0 else { return };
        let results = tokio::task::block_in_place(|| [traces.shutdown(), metrics.shutdown()]);
        for error in results.into_iter().filter_map(Result::err) {
            tracing::warn!(%error, "some telemetry was not exported");
        }
    }
}

struct Exporters {
    traces: SdkTracerProvider,
    metrics: SdkMeterProvider,
}

impl Exporters {
    /// They read the standard `OTEL_*` variables, such as `OTEL_SERVICE_NAME`.
    fn start() -> Result<Self, BoxError> {
        let client = ClientOnRuntime {
            client: HyperClient::with_default_connector(EXPORT_TIMEOUT, None),
            runtime: Handle::current(),
        };
        let spans = SpanExporter::builder().with_http().with_http_client(client.clone()).build()?;
        let traces = SdkTracerProvider::builder().with_batch_exporter(spans).build();
        let points = MetricExporter::builder().with_http().with_http_client(client).build()?;
        let metrics = SdkMeterProvider::builder().with_periodic_exporter(points).build();
        global::set_meter_provider(metrics.clone());
        Ok(Self { traces, metrics })
    }
}

/// The SDK exports from threads of its own, and hyper needs tokio. With opentelemetry-otlp's
/// default features you need none of this, but compile a second HTTP client.
#[derive(Clone, Debug)]
struct ClientOnRuntime {
    client: HyperClient,
    runtime: Handle,
}

#[async_trait::async_trait]
impl HttpClient for ClientOnRuntime {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let client = self.client.clone();
        self.runtime.spawn(async move { client.send_bytes(request).await }).await?
    }
}
