//! A counter, with the adapter that tests it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use ite_runtime::Bindings;
use ite_runtime::server::tokio_stream::{self, StreamExt};
use ite_runtime::server::{Status, Streaming};

ite_runtime::include_adapter!();

use counting::{Amount, Count, counter};

/// The generated blocks, the comparison below, and the tool itself.
pub fn bindings() -> Bindings {
    let mut bindings = generated_bindings();
    counter::compare_with::<Counter>(&mut bindings);
    bindings.link("counter", counter::service(Counter::default()));
    bindings
}

#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicI64>);

impl counter::Comparisons for Counter {
    fn check_multiple(reply: &Count, reference: &counter::CheckMultiple) -> bool {
        reply.value.checked_rem(reference.of) == Some(0)
    }
}

impl Counter {
    fn increase(&self, Amount { by }: Amount) -> Result<Count, Status> {
        let before =
            self.0.try_update(Ordering::SeqCst, Ordering::SeqCst, |value| value.checked_add(by));
        before
            .map(|before| Count { value: before + by })
            .map_err(|_| Status::out_of_range("the count would overflow"))
    }

    fn count(&self) -> Count {
        Count { value: self.0.load(Ordering::SeqCst) }
    }
}

impl counter::Tool for Counter {
    async fn reset(&self, (): ()) -> Result<(), Status> {
        self.0.store(0, Ordering::SeqCst);
        Ok(())
    }

    async fn add(&self, amount: Amount) -> Result<Count, Status> {
        self.increase(amount)
    }

    async fn get(&self, (): ()) -> Result<Count, Status> {
        Ok(self.count())
    }

    async fn peek(&self, (): ()) -> Result<Count, Status> {
        Ok(self.count())
    }

    async fn add_all(&self, mut amounts: Streaming<Amount>) -> Result<Count, Status> {
        while let Some(amount) = amounts.next().await {
            self.increase(amount?)?;
        }
        Ok(self.count())
    }

    async fn add_each(&self, amounts: Streaming<Amount>) -> Result<Streaming<Count>, Status> {
        let counter = self.clone();
        Ok(Box::pin(amounts.map(move |amount| counter.increase(amount?))))
    }

    async fn count_down(&self, (): ()) -> Result<Streaming<Count>, Status> {
        Ok(Box::pin(tokio_stream::iter(
            (1..=self.count().value).rev().map(|value| Ok(Count { value })),
        )))
    }
}
