//! The few calls of etcd's API that the registry makes.

use std::time::Duration;

use ite_core::Failure;
use prost::Message;

use crate::{Channel, Sort};

pub struct Etcd(pub Channel);

/// A request to grant, renew or revoke a lease.
#[derive(Message)]
struct Number {
    #[prost(int64, tag = "1")]
    value: i64,
}

#[derive(Message)]
struct Granted {
    #[prost(int64, tag = "2")]
    id: i64,
    #[prost(int64, tag = "3")]
    seconds: i64,
}

#[derive(Message)]
struct Put {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
    #[prost(int64, tag = "3")]
    lease: i64,
}

#[derive(Message)]
struct Range {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    end: String,
}

#[derive(Message)]
struct Found {
    #[prost(message, repeated, tag = "2")]
    entries: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "5")]
    value: String,
}

#[derive(Message)]
struct Lock {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, tag = "2")]
    lease: i64,
}

impl Etcd {
    /// Gives the lease's id, and its length, which etcd may have raised.
    pub async fn grant(&self, length: Duration) -> Result<(i64, Duration), Failure> {
        let granted: Granted = self
            .0
            .call(
                "/etcdserverpb.Lease/LeaseGrant",
                &Number { value: length.as_secs_f64().ceil() as i64 },
            )
            .await?;
        Ok((granted.id, Duration::from_secs(granted.seconds.max(1) as u64)))
    }

    /// False if the lease has expired.
    pub async fn renew(&self, lease: i64) -> Result<bool, Failure> {
        let mut stream = self
            .0
            .open(
                "/etcdserverpb.Lease/LeaseKeepAlive",
                Sort::TwoWay,
                Some(&Number { value: lease }),
            )
            .await?;
        Ok(stream.next().await?.is_some_and(|granted: Granted| granted.seconds > 0))
    }

    pub async fn revoke(&self, lease: i64) -> Result<(), Failure> {
        self.0.call("/etcdserverpb.Lease/LeaseRevoke", &Number { value: lease }).await
    }

    pub async fn put(&self, key: String, value: String, lease: i64) -> Result<(), Failure> {
        self.0.call("/etcdserverpb.KV/Put", &Put { key, value, lease }).await
    }

    /// The entries below `folder`, by the rest of their keys.
    pub async fn list(&self, folder: &str) -> Result<Vec<(String, String)>, Failure> {
        let (key, end) = (format!("{folder}/"), format!("{folder}0"));
        let found: Found = self.0.call("/etcdserverpb.KV/Range", &Range { key, end }).await?;
        Ok(found
            .entries
            .into_iter()
            .filter_map(|entry| Some((entry.key.get(folder.len() + 1..)?.to_owned(), entry.value)))
            .collect())
    }

    /// Waits for its turn, however long that takes. The lock is held until the lease ends.
    pub async fn lock(&self, name: String, lease: i64) -> Result<(), Failure> {
        self.0
            .recording(Some(Duration::from_secs(365 * 86_400)))
            .call("/v3lockpb.Lock/Lock", &Lock { name, lease })
            .await
    }
}
