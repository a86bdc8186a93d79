#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // What the allocator reserves ahead would count against a cap on memory.
    mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, 0);
    forkfence::run()
}
