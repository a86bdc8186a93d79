fn main() -> std::process::ExitCode {
    forkfence::run()
}
