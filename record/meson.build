record = declare_dependency(
    link_with
    : static_library(
          'record', 'calls/call_stack.c', 'calls/channel.c', 'calls/roster.c', 'calls/sites.c',
          'calls/thread.c', 'mappings/mapped_file.c', 'mappings/mapping_list.c',
          'mappings/memory_image.c', 'mappings/module_table.c', 'mappings/process.c',
          'markers/marker_collector.c', 'markers/marker_reader.c', 'markers/marker_sink.c',
          'markers/marker_threads.c', 'markers/tick_clock.c', 'names/frame_table.c',
          'names/namer.c', 'names/naming.c', 'recorder.c', 'stacks/anchors.c', 'stacks/join.c',
          'stacks/lookahead.c', 'stacks/stack_base.c', 'stacks/stack_chain.c', 'stacks/stacker.c',
          'stacks/walker.c', 'threads/cgroups.c', 'threads/command_line.c', 'threads/setuid.c',
          'threads/thread_table.c', 'time/pauses.c', 'waits/wall.c', c_args
          : '-DPROBES_FROM_PROGRAMS="@0@"'.format(probes_from_programs), dependencies
          : runtime, ),
      dependencies
    : runtime, )
