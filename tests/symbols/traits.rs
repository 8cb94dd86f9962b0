// Code to be named, never run.
mod shop {
    pub struct Till(pub usize);

    impl Till {
        #[inline(always)]
        pub fn ring(&self) {
            println!("{}", self.0);
        }
    }

    #[inline(never)]
    pub fn checkout(count: usize) {
        Till(count * 3).ring();
    }
}

fn main() {
    shop::checkout(std::env::args().count());
}
