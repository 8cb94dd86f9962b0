// main > shop::checkout > shop::add_up, which computes and sleeps.
mod shop {
    #[inline(never)]
    fn add_up(mut state: u64) -> u64 {
        for _ in 0..100_000_000 {
            state = (state ^ state >> 29).wrapping_mul(0x9e3779b97f4a7c15);
        }
        std::thread::sleep(std::time::Duration::from_millis(200));
        state
    }

    #[inline(never)]
    pub fn checkout(seed: u64) -> u64 {
        add_up(seed) % 1000
    }
}

fn main() {
    let pid = std::process::id();
    let total = shop::checkout(pid.into());
    println!("{{\"pid\": {}, \"total\": {}}}", pid, total);
}
