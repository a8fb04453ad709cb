#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <map>
#include <plinalg/error.hpp>

#include "commands.hpp"

namespace plinalg::cli {
namespace {

constexpr const char* overview = R"(Examples:
  plinalg random 100 100 --spd -o A.mtx
  plinalg random 100 1 -o b.csv
  plinalg solve A.mtx b.csv --verify -o x.csv
  plinalg cholesky matrices/ -o factors/
  plinalg solve --help

The extension picks a file's format: .mtx, .npy, .npz, .mat, .csv, .tsv, .txt, .dat, .rb or .tar,
with or without .gz. FILE:NAME is one array of several, and - is standard input.
A vector is one column.
Exit status: 0 done; 1 a numerical failure or a failed verification; 2 bad usage or a bad file;
3 a backend is unavailable or failed.)";

constexpr const char* about_batches =
    "A folder, a .npy stack or an .npz of several arrays is a batch, and two are paired by name.\n"
    "Each output is then a .npy stack, an .npz, or a folder that gets one NAME.npy per item.";

/// Reads a decimal number in full. CLI11 would take 010 for 8 and 1e99 for the largest integer.
template <class Number>
Number parse_natural(const std::string& name, const std::string& text) {
  Number value{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last || text.starts_with('-')) {
    throw CLI::ValidationError(name, fmt::format("'{}' is not a whole number from 0 to {}", text,
                                                 std::numeric_limits<Number>::max()));
  }
  return value;
}

template <class Number>
void set_natural(Number& value, const std::string& name, const std::string& text) {
  value = parse_natural<Number>(name, text);
}

template <class Number>
void set_natural(std::optional<Number>& value, const std::string& name, const std::string& text) {
  value = parse_natural<Number>(name, text);
}

template <class Value>
CLI::Option* add_natural(CLI::App& command, const std::string& name, Value& value,
                         const std::string& description) {
  const auto set = [name, &value](const std::string& text) { set_natural(value, name, text); };
  return command.add_option_function<std::string>(name, set, description)->type_name("N");
}

CLI::Option* add_path(CLI::App& command, const std::string& name, std::string& path,
                      const std::string& description) {
  const auto filled = [](const std::string& text) {
    return text.empty() ? "the path is empty" : "";
  };
  return command.add_option(name, path, description)->type_name("FILE")->check(filled);
}

void add_type(CLI::App& command, std::optional<DType>& type, const char* usual) {
  const auto set = [&type](const std::string& text) {
    for (const DType known : {DType::f32, DType::f64, DType::c64, DType::c128}) {
      if (text == name_of(known)) type = known;
    }
    if (!type) throw CLI::ValidationError("--dtype", text + " is not f32, f64, c64 or c128");
  };
  command
      .add_option_function<std::string>("--dtype", set,
                                        fmt::format("f32, f64, c64 or c128 (default: {})", usual))
      ->type_name("TYPE");
}

void add_json(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print JSON on standard output");
}

/// An option whose words stand for the enumeration's values, in order.
template <class Enumeration>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Enumeration& value,
                        const std::vector<std::string>& words, const std::string& description) {
  const auto set = [words, &value](const std::string& text) {
    value = static_cast<Enumeration>(std::find(words.begin(), words.end(), text) - words.begin());
  };
  return command.add_option_function<std::string>(name, set, description)
      ->check(CLI::IsMember(words));
}

void add_math(CLI::App& command, Math& math) {
  std::vector<std::string> words;
  for (const Math known : {Math::full, Math::tf32, Math::emulated, Math::always_emulated}) {
    words.emplace_back(name_of(known));
  }
  add_choice(command, "--math", math, words,
             "emulated gets full accuracy from low-precision tensor cores (default: full)");
}

CLI::Option* add_amount(CLI::App& command, const std::string& name, std::optional<double>& value,
                        const std::string& description) {
  const auto set = [name, &value](double amount) {
    if (!std::isfinite(amount) || amount < 0) {
      throw CLI::ValidationError(name, "it must be a finite number, 0 or more");
    }
    value = amount;
  };
  return command.add_option_function<double>(name, set, description);
}

/// An option that is given once for all the inputs, or once for each.
template <class Value>
void add_per_input(CLI::App& command, const std::string& name, std::span<ReadOptions> reading,
                   std::optional<Value> ReadOptions::*field,
                   const std::map<std::string, Value>& words, const char* choices,
                   const char* description) {
  const auto set = [=](const std::vector<std::string>& given) {
    if (given.size() > reading.size())
      throw CLI::ValidationError(name, "it is given more often than there are inputs");
    for (std::size_t i = 0; i < reading.size(); ++i) {
      const std::string& word = given[std::min(i, given.size() - 1)];
      if (words.contains(word)) {
        reading[i].*field = words.at(word);
      } else if (std::same_as<Value, char> && word.size() == 1) {
        reading[i].*field = static_cast<Value>(word.front());
      } else if (word != "auto") {
        throw CLI::ValidationError(name, fmt::format("'{}' is not one of {}|auto", word, choices));
      }
    }
  };
  command.add_option_function<std::vector<std::string>>(name, set, description)
      ->allow_extra_args(false)
      ->option_text(choices)
      ->group(reading.size() == 1
                  ? "Tables"
                  : "Tables (given twice: for A, then for B; auto leaves it to the file)");
}

void add_read_options(CLI::App& command, std::span<ReadOptions> reading) {
  const std::map<std::string, bool> answers{{"yes", true}, {"no", false}};
  add_per_input(command, "--header", reading, &ReadOptions::header, answers, "yes|no",
                "Whether the first line names the columns");
  add_per_input(command, "--index", reading, &ReadOptions::index, answers, "yes|no",
                "Whether the first column labels the rows");
  add_per_input(command, "--decimal", reading, &ReadOptions::decimal,
                {{"point", DecimalMark::point}, {"comma", DecimalMark::comma}}, "point|comma",
                "The decimal mark; the other may separate thousands");
  add_per_input(command, "--separator", reading, &ReadOptions::separator,
                {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}},
                "comma|semicolon|tab|space|CHARACTER", "What stands between cells");
  const auto set_limit = [reading](const std::string& text) {
    for (ReadOptions& each : reading) set_natural(each.max_unpacked, "--max-unpacked", text);
  };
  command
      .add_option_function<std::string>(
          "--max-unpacked", set_limit,
          "The most that a file may unpack to (default: 128 MiB and 100 times its size)")
      ->type_name("BYTES");
}

/// "-" is the screen, as no path is.
CLI::Option* add_output(CLI::App& command, const std::string& name, std::string& path,
                        const std::string& description) {
  const auto set = [name, &path](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError(name, "the path is empty");
    path = text == "-" ? "" : text;
  };
  return command.add_option_function<std::string>(name, set, description)->type_name("FILE");
}

void add_sparse_options(CLI::App& command, SparseOptions& options, bool solves) {
  CLI::Option* format = add_choice(command, "--format", options.format, {"auto", "csr", "ell"},
                                   "How a sparse A is stored (default: auto)");
  if (!solves) return;

  add_choice(
      command, "--method", options.method, {"direct", "cholesky", "cg", "gmres"},
      "cholesky and cg need a positive definite A; cg and gmres keep A sparse (default: direct)");
  for (CLI::Option* iterative :
       {format,
        add_amount(command, "--tol", options.tolerance,
                   "The relative residual to reach (default: 1e-10, or 1e-5 in single precision)"),
        add_natural(command, "--max-iter", options.max_iterations,
                    "The most iterations (default: ten per row, and at least 1000)"),
        add_natural(command, "--restart", options.restart,
                    "The iterations between restarts of gmres (default: 30)"),
        add_natural(command, "--block-jacobi", options.jacobi_block,
                    "Precondition with A's diagonal blocks of this side"),
        command.add_flag("--jacobi", options.jacobi, "Precondition with A's diagonal")}) {
    iterative->each([&options](const std::string& /*value*/) { options.tuned = true; });
  }
}

void add_own_options(CLI::App& command, ComputeOptions& options) {
  const Kind kind = options.operation->kind;
  if (options.operation->sparse || kind == Kind::solve)
    add_sparse_options(command, options.sparse, kind == Kind::solve);
  if (kind == Kind::solve || kind == Kind::inv) {
    command.add_flag("--allow-near-singular", options.allow_near_singular,
                     "Give a result even if A is singular to working precision");
  }
  if (kind == Kind::svd) {
    add_natural(command, "--max-rank", options.max_rank, "Keep at most so many singular values");
    add_amount(command, "--cutoff", options.cutoff,
               "Drop the singular values up to this times the largest");
  }
  if (kind == Kind::qr || kind == Kind::svd) {
    CLI::Option* full =
        command.add_flag("--full", options.full, "Make the orthogonal factors square, not thin");
    kind == Kind::qr ? full->excludes("--pivot") : full->excludes("--max-rank", "--cutoff");
  }
  options.exponent = options.operation->exponent.value_or(0);
  if (kind == Kind::powm && !options.operation->exponent) {
    command.add_option("--exponent", options.exponent, "Any real number")->required();
  }
  if (kind == Kind::det) {
    command.add_flag("--log", options.logarithm, "Give the sign and log |det A|, as one row");
  }
  if (kind == Kind::lstsq) {
    add_amount(command, "--rcond", options.rcond,
               "Drop A's singular values up to this times the largest; 0 keeps all");
  }
}

class CommandLine {
 public:
  CommandLine() {
    app_.footer(overview);
    app_.set_version_flag("--version", "plinalg " PLINALG_VERSION);
    app_.require_subcommand(0, 1);
    for (const Operation& operation : operations()) add_operation(operation);
    add_file_commands();
    add_backend_commands();
  }

  Exit run(int argc, char** argv) {
    if (argc > 1 && argv[1] == std::string_view("run")) argc = start_of_program(argc, argv);
    program_ = argv + argc;
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      print("");  // Fails if the text could not be written.
      return Exit::done;
    } catch (const CLI::ParseError& error) {
      const auto chosen = app_.get_subcommands();
      if (chosen.empty() && argc > 1 && argv[1][0] != '-') {
        throw ArgumentError(fmt::format("'{}' is not a command; see plinalg --help", argv[1]));
      }
      throw ArgumentError(fmt::format("{}; see plinalg {}--help", error.what(),
                                      chosen.empty() ? "" : chosen.front()->get_name() + ' '));
    }
    if (action_) return action_();
    tell(app_.help());
    return Exit::bad_input;
  }

 private:
  CLI::App& add(const char* name, const char* description, const std::string& example,
                const std::function<Exit()>& action) {
    CLI::App& command = *app_.add_subcommand(name, description);
    command.group("Commands");
    command.footer(fmt::format("Example:\n  plinalg {} {}", name, example));
    command.callback([this, action] { action_ = action; });
    return command;
  }

  void add_operation(const Operation& operation) {
    const auto held = std::make_shared<ComputeOptions>();
    ComputeOptions& options = *held;
    options.operation = &operation;
    options.inputs.resize(operation.second == SecondInput::none ? 1 : 2);
    options.outputs.resize(1 + operation.extras.size());
    CLI::App& command =
        add(operation.name, operation.description,
            operation.sparse ? operation.example
                             : fmt::format("{}\n\n{}", operation.example, about_batches),
            [held] { return run_operation(*held); });
    for (std::size_t i = 0; i < options.inputs.size(); ++i) {
      add_path(command, i == 0 ? "A" : "B", options.inputs[i],
               operation.sparse ? "A file" : "A file or a folder")
          ->required();
    }
    add_output(command, "-o,--output", options.outputs[0],
               "Write the result here, not to the screen");
    for (std::size_t i = 0; i < operation.extras.size(); ++i) {
      const ExtraOutput& extra = operation.extras[i];
      add_path(command, extra.option, options.outputs[i + 1], extra.description);
    }
    add_own_options(command, options);
    add_path(command, "--backend", options.backend,
             "auto (default), cpu, cpu-kernels, cuda, cuda-kernels or a plugin's path")
        ->type_name("NAME");
    command.add_flag("--strict", options.strict, "Fail rather than use the CPU in place of a GPU");
    add_math(command, options.math);
    add_type(command, options.type, "the files' own type, f64 for text");
    command.add_flag("--verify", options.verify, "Check the whole result with the CPU plugin");
    add_json(command, options.json);
    add_read_options(command, {options.reading.data(), options.inputs.size()});
  }

  void add_file_commands() {
    CLI::App& random =
        add("random", "Make a matrix of random numbers between -1 and 1",
            "100 100 --spd --seed 7 -o A.npy", [this] { return run_random(random_); });
    add_natural(random, "ROWS", random_.shape.rows, "The number of rows")->required();
    add_natural(random, "COLS", random_.shape.cols, "The number of columns")->required();
    add_output(random, "-o,--output", random_.output, "Write the matrix here, not to the screen");
    add_natural(random, "--seed", random_.seed, "The same seed gives the same matrix (default: 1)");
    random.add_flag("--spd", random_.positive_definite, "Make it symmetric positive definite");
    add_type(random, random_.type, "f64");

    CLI::App& info = add("info", "Check a file and describe its matrix", "A.mtx",
                         [this] { return run_info(file_); });
    add_path(info, "FILE", file_.input, "The file to describe")->required();
    add_json(info, file_.json);
    add_read_options(info, file_.reading);

    CLI::App& convert = add("convert", "Write a matrix in another format or type",
                            "A.mtx A.npy --dtype f32", [this] { return run_convert(file_); });
    add_path(convert, "IN", file_.input, "The file to read")->required();
    add_output(convert, "OUT", file_.output, "The file to write, or - for the screen")->required();
    add_type(convert, file_.type, "the file's own type, f64 for text");
    add_read_options(convert, file_.reading);
  }

  void add_backend_commands() {
    add_json(add("backends", "List the backends, and whether each works here", "--json",
                 [this] { return run_backends(json_); }),
             json_);

    conformance::Options& suite = verify_.suite;
    CLI::App& verify = add("verify", "Prove backends with the conformance suite",
                           "--backend cuda-kernels --filter 'gemm/f64,potrf/*/ragged'",
                           [this] { return run_verify(verify_); });
    add_path(verify, "--backend", suite.backend,
             "A name or a plugin's path (default: all that work)")
        ->type_name("NAME");
    verify.add_option("--filter", suite.filter, "Patterns of FUNCTION/TYPE/SCENARIO, with commas");
    add_natural(verify, "--seed", suite.seed, "Change every random input (default: 1)");
    add_natural(verify, "--jobs", suite.jobs, "Cases to run at a time (default: one per core)");
    add_math(verify, suite.math);
    verify.add_flag("--quick", suite.quick, "Run few calls, for compute-sanitizer");
    verify.add_flag("--large", suite.large, "Add the cases that need up to 9 GB");
    add_json(verify, verify_.json);
    verify.add_flag("--table", verify_.table, "Print what passes as a Markdown table")
        ->excludes("--json");
    verify.add_flag("--list", verify_.list, "Print the names of the cases, and run none")
        ->excludes("--json", "--table");

    CLI::App& tune = add("tune", "Measure this machine, for auto's choice of the CPU or the GPU",
                         "--seconds 20\n\n"
                         "The results go to ~/.cache/plinalg/tuning, or below XDG_CACHE_HOME.\n"
                         "PLINALG_TUNING names another file, or with 'off' has auto ignore them.",
                         [this] { return run_tune(tune_seconds_.value_or(40)); });
    add_amount(tune, "--seconds", tune_seconds_,
               "Leave out the sizes that would take longer than this in all (default: 40)");

    CLI::App& run =
        add("run", "Run a program with its large BLAS and LAPACK calls on a backend",
            "--backend cuda -- ./solver input.dat\n\n"
            "PLINALG_TRACE=1 shows which calls are taken over.\n"
            "PLINALG_OFFLOAD_MIN is the side from which a call is large (default: 512; 0 for all).",
            [this] { return run_program(backend_, program_); });
    add_path(run, "--backend", backend_,
             "auto (default), cpu, cpu-kernels, cuda, cuda:N, cuda-kernels or a plugin's path")
        ->type_name("NAME");

    // Listed for --help alone: main() hands its arguments over unparsed.
    add("bench", "Time plinalg against the vendors' libraries", "base", {});
  }

  CLI::App app_{"Linear algebra on the GPU or the CPU, from files.", "plinalg"};
  std::function<Exit()> action_;
  RandomOptions random_;
  FileOptions file_;
  VerifyOptions verify_;
  std::optional<double> tune_seconds_;
  std::string backend_;
  char** program_ = nullptr;
  bool json_ = false;
};

}  // namespace

Exit run_command_line(int argc, char** argv) { return CommandLine().run(argc, argv); }

}  // namespace plinalg::cli
