//! A connection to one Redis server, or to the cluster that the server is a part of.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::{ClusterClient, NodeAddress};
use redis::cluster_async::ClusterConnection;
use redis::cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr};
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, FromRedisValue, Pipeline, RedisResult, Value,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);
const CLUSTER_RETRIES: u32 = 3;

#[derive(Clone)]
pub enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Connection {
    pub async fn open(client: &Client) -> RedisResult<Self> {
        let timeouts = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(REPLY_TIMEOUT));
        let mut single = client.get_multiplexed_async_connection_with_config(&timeouts).await?;
        // A server that is no cluster, or hides that behind one address, refuses the command.
        let slots = match slots().query_async(&mut single).await {
            Err(refusal) if refusal.code().is_some() => return Ok(Self::Single(single)),
            slots => slots?,
        };
        let cluster = ClusterClient::builder([client.get_connection_info().clone()])
            .connection_timeout(CONNECT_TIMEOUT)
            .response_timeout(REPLY_TIMEOUT)
            .retries(CLUSTER_RETRIES)
            .node_address_map(names(client, primaries(slots).into_keys()).await);
        cluster.build()?.get_async_connection().await.map(Self::Cluster)
    }

    /// In a cluster, the commands must all be about one key.
    pub async fn run<T: FromRedisValue>(&mut self, commands: &Pipeline) -> RedisResult<T> {
        match self {
            Self::Single(single) => commands.query_async(single).await,
            Self::Cluster(cluster) => commands.query_async(cluster).await,
        }
    }

    /// The keys that match, on every server.
    pub async fn keys(&mut self, pattern: &str) -> RedisResult<Vec<Vec<u8>>> {
        let servers = match self {
            Self::Single(_) => vec![0],
            Self::Cluster(cluster) => primaries(slots().query_async(cluster).await?).into_values().collect(),
        };
        let mut keys = Vec::new();
        for slot in servers {
            let mut cursor = 0;
            loop {
                let mut scan = redis::cmd("SCAN");
                scan.arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(1000);
                let (next, found): (u64, Vec<Vec<u8>>) =
                    redis::from_redis_value(self.ask(slot, scan).await?)?;
                keys.extend(found);
                cursor = next;
                if cursor == 0 {
                    break;
                }
            }
        }
        Ok(keys)
    }

    /// Of the server that holds the slot.
    async fn ask(&mut self, slot: u16, command: Cmd) -> RedisResult<Value> {
        let server = SingleNodeRoutingInfo::SpecificNode(Route::new(slot, SlotAddr::Master));
        match self {
            Self::Single(single) => command.query_async(single).await,
            Self::Cluster(cluster) => cluster.route_command(command, RoutingInfo::SingleNode(server)).await,
        }
    }
}

fn slots() -> Cmd {
    redis::cmd("CLUSTER").arg("SLOTS").clone()
}

/// Each primary with one of its slots. A range is its first slot, its last, its primary and its replicas.
fn primaries(ranges: Vec<Vec<Value>>) -> HashMap<NodeAddress, u16> {
    let read = |range: &Vec<Value>| {
        let [Value::Int(first), _, Value::Array(primary), ..] = range.as_slice() else { return None };
        let [host, Value::Int(port), ..] = primary.as_slice() else { return None };
        let host = String::from_redis_value_ref(host).unwrap_or_default();
        Some((NodeAddress::new(host, u16::try_from(*port).ok()?), u16::try_from(*first).ok()?))
    };
    ranges.iter().filter_map(read).collect()
}

/// Azure's nodes give their IP address, while their certificate is for the name that leads to it.
async fn names(
    client: &Client,
    nodes: impl Iterator<Item = NodeAddress>,
) -> HashMap<NodeAddress, NodeAddress> {
    let ConnectionAddr::TcpTls { host, .. } = client.get_connection_info().addr() else {
        return HashMap::new();
    };
    let found = tokio::net::lookup_host((host.as_str(), 0)).await;
    let behind_the_name: Vec<IpAddr> = found.into_iter().flatten().map(|address| address.ip()).collect();
    let named = nodes.filter(|node| node.host().parse().is_ok_and(|ip| behind_the_name.contains(&ip)));
    named.map(|node| (node.clone(), NodeAddress::new(host.as_str(), node.port()))).collect()
}
