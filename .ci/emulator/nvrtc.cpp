// A stand-in for NVRTC. The real one compiles each kernel first, and must have nothing to warn of.
// Then g++ compiles the same source, and the path of that library passes for the machine code.
//
// REAL_NVRTC is the real library, SOURCES this folder, and BUILT the folder of what is built.

#include <cstring>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <nvrtc.h>
#include <regex>
#include <sstream>
#include <thread>
#include <unistd.h>
#include <vector>

struct _nvrtcProgram {
    std::string source, log, library;
};

static void* real_library() {
    static void* library = dlopen(REAL_NVRTC, RTLD_NOW | RTLD_DEEPBIND);
    return library;
}
#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(real_library(), #name))

// Leaves the machine code at `path`, for a look at it.
static bool compile_for_gpu(nvrtcProgram program, std::vector<const char*> options, const std::string& path) {
    nvrtcProgram real;
    options.insert(options.end(), {"--ptxas-options=--warn-on-spills", "--ptxas-options=--warn-on-local-memory-usage"});
    REAL(nvrtcCreateProgram)(&real, program->source.c_str(), nullptr, 0, nullptr, nullptr);
    const bool compiled = REAL(nvrtcCompileProgram)(real, options.size(), options.data()) == NVRTC_SUCCESS;
    size_t len = 0;
    REAL(nvrtcGetProgramLogSize)(real, &len);
    program->log.resize(len);
    REAL(nvrtcGetProgramLog)(real, program->log.data());
    if (compiled && REAL(nvrtcGetCUBINSize)(real, &len) == NVRTC_SUCCESS) {
        std::string code(len, 0);
        REAL(nvrtcGetCUBIN)(real, code.data());
        std::ofstream(path) << code;
    }
    REAL(nvrtcDestroyProgram)(&real);
    return compiled && program->log.find("warning") == std::string::npos;
}

static bool compile_for_cpu(nvrtcProgram program) {
    // Another thread or process may be at the same kernel.
    std::ostringstream name;
    name << program->library << "." << getpid() << "." << std::this_thread::get_id();
    const std::string draft = name.str();
    std::ofstream(draft + ".cpp") << std::regex_replace(program->source, std::regex("extern __shared__"), "extern") << R"(
        extern "C" const unsigned long emulated_sizes[] = {sizeof(Kernel), Kernel::THREADS};
        extern "C" void emulated_call(const Kernel* kernel) { entry(*kernel); })";
    const std::string command =
        "g++ -std=c++17 -O1 -shared -fPIC -fno-strict-aliasing -fno-gnu-unique -fno-semantic-interposition -w"
        " -fsanitize=alignment,bounds,signed-integer-overflow,null -fsanitize-undefined-trap-on-error"
        " -DKERNEL -include '" SOURCES "/device.h' '" + draft + ".cpp' '" BUILT "/libcuda.so' -o '" + draft + "'";
    const bool compiled = system(command.c_str()) == 0;
    std::filesystem::remove(draft + ".cpp");
    if (compiled) std::filesystem::rename(draft, program->library);
    return compiled;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
    const std::string stem = BUILT "/kernels/" + std::to_string(std::hash<std::string>()(program->source));
    program->library = stem + ".so";
    if (std::filesystem::exists(program->library)) return NVRTC_SUCCESS;
    std::ofstream(stem + ".cu") << program->source;
    if (compile_for_gpu(program, {options, options + count}, stem + ".cubin") && compile_for_cpu(program)) return NVRTC_SUCCESS;
    program->log = stem + ".cu\n" + program->log;
    return NVRTC_ERROR_COMPILATION;
}

#define CALL(signature, ...) nvrtcResult signature { __VA_ARGS__; return NVRTC_SUCCESS; }

CALL(nvrtcCreateProgram(nvrtcProgram* made, const char* source, const char*, int, const char* const*, const char* const*),
     *made = new _nvrtcProgram{source, "", ""})
CALL(nvrtcVersion(int* major, int* minor), REAL(nvrtcVersion)(major, minor))
CALL(nvrtcDestroyProgram(nvrtcProgram* program), delete *program)
CALL(nvrtcGetCUBINSize(nvrtcProgram program, size_t* len), *len = program->library.size() + 1)
CALL(nvrtcGetCUBIN(nvrtcProgram program, char* code), strcpy(code, program->library.c_str()))
CALL(nvrtcGetProgramLogSize(nvrtcProgram program, size_t* len), *len = program->log.size() + 1)
CALL(nvrtcGetProgramLog(nvrtcProgram program, char* log), strcpy(log, program->log.c_str()))
