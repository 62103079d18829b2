# Completes gpucollect and gpuanalyze. The options are those that --help lists.

_gpucollect_offer() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]}"); }

_gpucollect_offer_options() {
  _gpucollect_offer "$("${COMP_WORDS[0]}" --help 2>/dev/null | grep -o -e '--[a-z][a-z-]*' | sort -u)"
}

_gpucollect() {
  local at
  for ((at = 1; at < COMP_CWORD; at++)); do
    case ${COMP_WORDS[at]} in
    -o | --output | --kernel | --deep-limit | --delay | --duration | --title | =) ((++at)) ;;
    -*) ;;
    *) break ;;
    esac
    [[ ${COMP_WORDS[at]} == = ]] && ((++at))
  done
  if ((at > COMP_CWORD)); then
    return
  elif [[ ${COMP_WORDS[at]} == -* ]]; then
    _gpucollect_offer_options
  elif declare -F _command_offset >/dev/null; then
    _command_offset "$at"
  fi
}

_gpuanalyze() {
  case ${COMP_WORDS[COMP_CWORD - 1]}:${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD]} in
  --format:export:*) _gpucollect_offer 'perfetto csv sqlite folded' ;;
  --format:*) _gpucollect_offer 'md json' ;;
  *:*:-*) _gpucollect_offer_options ;;
  *) ((COMP_CWORD > 1)) || [[ -z ${COMP_WORDS[1]} ]] || _gpucollect_offer 'diff export sql' ;;
  esac
}

complete -o default -F _gpucollect gpucollect
complete -o default -F _gpuanalyze gpuanalyze
