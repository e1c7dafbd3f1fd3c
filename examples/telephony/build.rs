fn main() {
    ite_codegen::Build::idl(["telephony.proto"]).server().compile();
}
