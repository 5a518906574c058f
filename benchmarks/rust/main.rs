//! Times the generated crate against `plain`, and prints the least CPU time of each as JSON.

mod plain;

extern "C" {
    /// The process's CPU time, in microseconds by POSIX.
    fn clock() -> std::os::raw::c_long;
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = unsafe { clock() };
    let result = work();
    let elapsed = (unsafe { clock() } - start) as f64 / 1e6;
    drop(std::hint::black_box(result));
    elapsed
}

fn main() {
    let data = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    let decode = || pt2schema::loads::<pt2schema::ExportedProgram>(&data).unwrap();
    let decode_plain = || serde_json::from_slice::<plain::ExportedProgram>(&data).unwrap();
    let (ours, theirs) = (decode(), decode_plain());
    let mut least = [f64::INFINITY; 4];
    for _ in 0..25 {
        let round = [
            seconds(decode),
            seconds(decode_plain),
            seconds(|| pt2schema::dumps(&ours).unwrap()),
            seconds(|| serde_json::to_vec(&theirs).unwrap()),
        ];
        for (least, time) in least.iter_mut().zip(round) {
            *least = least.min(time);
        }
    }
    println!("{least:?}");
}
