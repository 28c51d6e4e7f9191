//! Connects to Temporal as its own tools do: by the `TEMPORAL_*` variables, and the profile in `temporal.toml`.

use std::error::Error;
use std::time::Duration;

use proofrun_config::TemporalConfig;
use temporalio_client::errors::ClientConnectError;
use temporalio_client::{Client, ClientOptions, ConnectionOptions};
use temporalio_common::envconfig::load_client_config_profile;
use tokio::runtime::{Builder, Runtime};

use crate::error::root_cause;
use crate::{FleetError, Result};

const CONNECT: Duration = Duration::from_secs(15);

/// The variables that hold what a connection, or a store, is opened with.
pub(crate) const SECRET_VARIABLES: [&str; 6] = [
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "TEMPORAL_API_KEY",
    "TEMPORAL_CODEC_AUTH",
    "TEMPORAL_TLS_CLIENT_KEY_DATA",
];

pub(crate) struct Connection {
    pub(crate) client: Client,
    pub(crate) address: String,
    pub(crate) task_queue: String,
    pub(crate) runtime: Runtime,
}

impl Connection {
    /// `address` wins over the user's file, and that over Temporal's settings.
    pub(crate) fn open(address: Option<&str>, settings: &TemporalConfig) -> Result<Self> {
        let unusable = |error| FleetError::Unusable(format!("Temporal's settings cannot be used: {error}"));
        let mut profile = load_client_config_profile(Default::default(), None).map_err(unusable)?;
        let Some(address) = address.map(String::from).or(settings.address.clone()).or(profile.address.take()) else {
            let advice = "pass --temporal HOST:PORT, or set `address` under [temporal] in your config.toml";
            return Err(FleetError::Unusable(format!("no Temporal server is named; {advice}")));
        };
        profile.address = Some(address.clone());
        let namespace = settings.namespace.clone().or(profile.namespace.take()).unwrap_or("default".into());
        let task_queue = settings.task_queue.clone().or(std::env::var("TEMPORAL_TASK_QUEUE").ok());
        let mut options = ConnectionOptions::try_from(profile).map_err(unusable)?;
        if options.target.scheme() == "https" {
            options.tls_options.get_or_insert_default();
        }
        options.connect_timeout = Some(CONNECT);
        options.identity = format!("{}@{}", std::process::id(), gethostname::gethostname().to_string_lossy());

        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let failed = |cause| FleetError::Temporal { address: address.clone(), cause };
        let connection = runtime.block_on(temporalio_client::Connection::connect(options)).map_err(|error| {
            let cause = match &error {
                ClientConnectError::SystemInfoCallError(status) => root_cause(status),
                other => root_cause(other),
            };
            failed(format!("{cause}; check the address, and TEMPORAL_TLS and TEMPORAL_API_KEY"))
        })?;
        let client = Client::new(connection, ClientOptions::new(namespace).build());
        let client = client.map_err(|error| failed(root_cause(&error)))?;
        Ok(Self { client, task_queue: task_queue.unwrap_or("proofrun".into()), address, runtime })
    }

    pub(crate) fn failed(&self, error: impl Error + 'static) -> FleetError {
        FleetError::Temporal { address: self.address.clone(), cause: root_cause(&error) }
    }
}
