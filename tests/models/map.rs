//! The map of Kuliamin's paper as a contract, with etcd behind it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use bytes::Bytes;
use ite_models::contract::{Breach, Report, tour};
use ite_runtime::link::{Address, Call, GrpcLink, Link, LinkFuture, Receiver, Sender};
use ite_runtime::{Channel, Failure, tokio};

ite_macros::include_protocol!("proto/etcd/api/etcdserverpb/rpc.proto", include = "proto");
use etcdserverpb::*;

struct Store {
    channel: Channel,
    prefix: u8,
}

impl Store {
    fn key(&self, key: u8) -> Vec<u8> {
        vec![self.prefix, key]
    }

    async fn range(&self, key: Vec<u8>, range_end: Vec<u8>) -> Result<BTreeMap<u8, u8>, Failure> {
        let reply = kv::Adapter(&self.channel).range(&RangeRequest { key, range_end, ..Default::default() }).await?;
        Ok(reply.kvs.iter().map(|entry| (entry.key[1], entry.value[0])).collect())
    }

    async fn all(&self) -> Result<BTreeMap<u8, u8>, Failure> {
        self.range(self.key(0), self.key(255)).await
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Map {
    items: BTreeMap<u8, u8>,
}

#[ite_macros::contract]
impl Map {
    #[invariant]
    fn holds_only_what_was_added(&self) -> bool {
        self.items.values().all(|value| [7, 8].contains(value))
    }

    #[operation]
    #[branch("the key is used", self.items.contains_key(&key))]
    #[branch("the key is new")]
    #[ensures(result != old.items.contains_key(&key))]
    #[ensures(self.items == [(key, value)].into_iter().chain(old.items.clone()).collect())]
    async fn add(&mut self, store: &Store, key: u8, value: u8) -> Result<bool, Failure> {
        let is_new = Compare { key: store.key(key), target_union: Some(compare::TargetUnion::Version(0)), ..Default::default() };
        let put = request_op::Request::RequestPut(PutRequest { key: store.key(key), value: vec![value], ..Default::default() });
        let request = TxnRequest { compare: vec![is_new], success: vec![RequestOp { request: Some(put) }], ..Default::default() };
        let added = kv::Adapter(&store.channel).txn(&request).await?.succeeded;
        self.items = store.all().await?;
        Ok(added)
    }

    #[operation]
    #[branch("it is there", self.items.contains_key(&key))]
    #[branch("it is not")]
    #[ensures(result == self.items.contains_key(&key))]
    async fn contains_key(&mut self, store: &Store, key: u8) -> Result<bool, Failure> {
        Ok(!store.range(store.key(key), Vec::new()).await?.is_empty())
    }

    #[operation]
    #[requires(self.items.contains_key(&key))]
    #[ensures(result == Some(self.items[&key]))]
    async fn get(&mut self, store: &Store, key: u8) -> Result<Option<u8>, Failure> {
        Ok(store.range(store.key(key), Vec::new()).await?.remove(&key))
    }

    #[operation]
    #[requires(self.items.contains_key(&key))]
    #[ensures(self.items == old.items.clone().into_iter().filter(|(own, _)| *own != key).collect())]
    async fn remove(&mut self, store: &Store, key: u8) -> Result<(), Failure> {
        kv::Adapter(&store.channel).delete_range(&DeleteRangeRequest { key: store.key(key), ..Default::default() }).await?;
        self.items = store.all().await?;
        Ok(())
    }
}

/// Used keys come first, so that the n-th call does the same in all maps of one size.
fn calls(map: &Map) -> Vec<MapCall> {
    let mut keys: Vec<u8> = (1..=3).collect();
    keys.sort_by_key(|key| !map.items.contains_key(key));
    let of = |key| [MapCall::Add { key, value: 7 }, MapCall::Add { key, value: 8 }, MapCall::ContainsKey { key }, MapCall::Get { key }, MapCall::Remove { key }];
    keys.into_iter().flat_map(of).collect()
}

fn run<S: Eq + std::hash::Hash>(prefix: u8, link: Arc<dyn Link>, state: fn(&Map) -> S) -> Report<Map> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(tour(Map::default(), &Store { channel: Channel::new(link), prefix }, state, calls))
}

fn etcd() -> GrpcLink {
    GrpcLink::new(Address::parse(&std::env::var("ETCD").unwrap(), "".as_ref()).unwrap())
}

#[test]
fn by_size() {
    let report = run(1, Arc::new(etcd()), |map| map.items.len());
    report.assert_complete();
    assert_eq!(report.states, 4);
}

#[test]
fn by_keys() {
    let report = run(2, Arc::new(etcd()), |map| map.items.keys().copied().collect::<Vec<_>>());
    report.assert_complete();
    assert!(report.states == 8 && report.calls >= 8 * 9 + 12 * 2);
}

/// Loses the fifth removal.
struct Forgetful(GrpcLink, AtomicU32);

impl Link for Forgetful {
    fn call<'a>(&'a self, call: Call<'a>, request: Bytes) -> LinkFuture<'a, Bytes> {
        match call.path.ends_with("/DeleteRange") && self.1.fetch_add(1, Ordering::SeqCst) == 4 {
            true => Box::pin(async { Ok(Bytes::new()) }),
            false => self.0.call(call, request),
        }
    }

    fn open<'a>(&'a self, call: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)> {
        self.0.open(call)
    }
}

#[test]
fn a_faulty_map() {
    let report = run(3, Arc::new(Forgetful(etcd(), AtomicU32::new(0))), |map| map.items.len());
    assert!(matches!(report.breach, Some(Breach::Postcondition(..))), "{report}");
    assert!(matches!(report.sequence.last(), Some(MapCall::Remove { .. })) && report.sequence.len() < report.calls / 2, "{report}");
}
