#[ite_macros::protocol]
mod types {
    pub struct Pair(pub u32, pub u32);

    pub struct Twice {
        #[ite(tag = 1)]
        pub a: u32,
        #[ite(tag = 1)]
        pub b: u32,
    }

    pub trait Tool {
        fn a(&self, path: std::path::PathBuf);
        fn b(&self, rows: Vec<Vec<u32>>);
        fn c();
        fn d<T>(&self);
    }
}

#[ite_macros::protocol]
struct NoModule;

#[ite_macros::block]
struct NoFunction;

ite_macros::include_protocol!("a.idl", sever);

fn main() {}
