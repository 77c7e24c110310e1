# Prints what zsh offers for the line $2, with the completions in the folder $1.
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -uD; LISTMAX=0; COLUMNS=200"
zpty -w shell 'bindkey "^I" list-choices; bindkey -s "^T" "^Uprint FINI\"\"SHED\n"; print REA""DY'
zpty -r shell output '*READY*'
zpty -wn shell "$2"$'\t\C-t'
zpty -r shell output '*FINISHED*'
print -r -- $output
zpty -d shell
