#[ite_macros::protocol]
mod syntax {
    pub trait Tool {
        fn a(&self, #[ite(rnage(0, 3))] n: u32);
        #[ite(range(0, 3))]
        fn b(&self);
    }
}

#[ite_macros::protocol]
mod values {
    pub trait Tool {
        fn a(&self, #[ite(range(5, 1))] n: u32);
        fn b(&self, #[ite(case("x"))] n: u32);
    }
}

#[ite_macros::block]
fn bounded(#[ite(range(0, 300))] _n: u8) {}

fn main() {}
