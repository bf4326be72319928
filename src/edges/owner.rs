//! Owning a data folder. One process at a time does, and the others call it.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use tokio::sync::oneshot;

use crate::base::error::{Error, Result, causes};
use crate::base::threads::joined;
use crate::edges::http::OwnerAddress;
use crate::store::is_in_use;
use crate::{Config, Memory, Server};

/// For an owner that is starting or stopping. Adopting or restoring a large volume may take longer.
const OWNER_PATIENCE: Duration = Duration::from_secs(60);
const ANSWER_PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(50);

/// This process's hold on a data folder, with a private server for the others.
pub struct Owner {
    pub owner_address: OwnerAddress,
    stop: oneshot::Sender<()>,
    task: tokio::task::JoinHandle<Result<()>>,
}

impl Owner {
    /// It lets go of the folder when `diffmem serve` asks for it.
    async fn start(memory: Memory, config: &Config) -> Result<Self> {
        let server = Server::bind_privately(memory.clone(), config).await?;
        let (stop, stopped) = oneshot::channel();
        let owner_address = server.owner_address();
        let wanted = server.wanted();
        let task = tokio::spawn(async move {
            let ending = async move {
                tokio::select! {
                    _ = stopped => {}
                    () = wanted.notified() => {}
                }
            };
            let _ = server.run(ending).await;
            memory.close_and_back_up().await
        });
        Ok(Self { owner_address, stop, task })
    }

    /// The others' requests get a few seconds. What is then unfinished resumes under the next owner.
    ///
    /// It fails if the last push to the backup does.
    pub async fn stop(self) -> Result<()> {
        drop(self.stop);
        joined(self.task).await
    }
}

/// The address of the folder's owner. If it has none, this process becomes it, and that is given too.
pub async fn find_or_become(config: &Config) -> Result<(OwnerAddress, Option<Owner>)> {
    let started = Instant::now();
    loop {
        match Memory::open(config).await {
            Ok(memory) => {
                let owner = Owner::start(memory, config).await?;
                return Ok((owner.owner_address.clone(), Some(owner)));
            }
            Err(error) if is_in_use(&error) && started.elapsed() < OWNER_PATIENCE => {
                match OwnerAddress::read(config) {
                    Some(owner_address) => return Ok((owner_address, None)),
                    None => tokio::time::sleep(PAUSE).await,
                }
            }
            Err(error) => return Err(error),
        }
    }
}

/// Opens the data folder for `diffmem serve`. A command that owns it is asked to let go, and then calls the server.
pub async fn take_over(config: &Config) -> Result<Memory> {
    let started = Instant::now();
    loop {
        match Memory::open(config).await {
            Err(error) if is_in_use(&error) && started.elapsed() < OWNER_PATIENCE / 3 => {
                if let Some(owner_address) = OwnerAddress::read(config)
                    && refuses_to_hand_over(owner_address).await?
                {
                    return Err(error);
                }
                tokio::time::sleep(PAUSE).await;
            }
            opened => return opened,
        }
    }
}

async fn refuses_to_hand_over(owner_address: OwnerAddress) -> Result<bool> {
    let http = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(ANSWER_PATIENCE)
        .build();
    let http = http.map_err(|cause| Error::Internal(causes(&cause)))?;
    let answer = http
        .post(format!("{}/server/hand-over", owner_address.url))
        .bearer_auth(owner_address.key)
        .send()
        .await;
    Ok(answer.is_ok_and(|answer| answer.status() == StatusCode::CONFLICT))
}
