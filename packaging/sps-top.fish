complete -c sps-top --wraps 'sps top'
