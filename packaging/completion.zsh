#compdef gpucollect gpuanalyze

case $service in
gpucollect)
  _arguments -S \
    '(-o --output)'{-o+,--output=}'[where the trace goes]:trace:_files' \
    '(--deep --timeline-only)--light[trace only in short capture windows]' \
    '(--deep --light)--timeline-only[turn off PM sampling and PC sampling]' \
    '(--light --timeline-only)--deep[also replay one launch of each kernel]' \
    '--kernel=[replay only these kernels]:regex: ' \
    '--deep-limit=[start no more replays once they have taken this long]:seconds: ' \
    '--deep-pinned[no other thread writes to pinned or managed memory]' \
    '--deep-first[replay the first launch, without checking that it can finish alone]' \
    '--deep-no-system-memory[no kernel uses malloc memory or a host pool]' \
    '--delay=[record nothing until the program has run for this long]:seconds: ' \
    '--duration=[record for this long]:seconds: ' \
    '--profiler-calls[record only from cudaProfilerStart to cudaProfilerStop]' \
    '--twice[run the program a second time, for the stalls of every kernel]' \
    '--no-sites[record no host stacks and no operators]' \
    '--require-counters[fail if counters cannot be sampled]' \
    '--title=[the heading of the report]:text: ' \
    '--record-args[store the arguments of the program]' \
    '(- *)--check[say what this machine allows]' '(- *)--help' '(- *)--version' \
    '(-):program:_command_names -e' '*::arguments:_normal'
  ;;
gpuanalyze)
  local formats='md json'
  [[ $words[2] == export ]] && formats='perfetto csv sqlite folded'
  _arguments -S \
    "--format=[what to write]:format:($formats)" \
    '(-o --output)'{-o+,--output=}'[write to this file]:file:_files' \
    '--range=[restrict to the NVTX ranges of that name]:name: ' \
    '--kernel=[list only these kernels]:regex: ' \
    '--top=[rows in the table of kernels]:rows: ' \
    '--fail-over=[have diff fail past this slowdown]:percentage: ' \
    '(- *)--help' '(- *)--version' \
    '1: :_alternative "commands:command:(diff export sql)" "traces:trace:_files"' '*:trace:_files'
  ;;
esac
