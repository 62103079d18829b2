// Each line and each operator is an object on one line of the output.
#include "reports/json/sites.h"

#include "analyzer/operators/operands.h"
#include "reports/labels.h"

// This keeps a trace of endless stacks from making the output grow with the square of its size.
enum { MAX_STACK_FRAMES = 1024 };

void json_sites_frame(struct json_writer *json, const struct tables *tables,
                      const struct frame *frame) {
  json_put(json, "file", value_text(tables_string(tables, frame->file)));
  json_put(json, "line", value_integer(frame->line));
  json_put(json, "function", value_text(tables_string(tables, frame->function)));
}

static void write_frame(struct json_writer *json, const char *key, const struct tables *tables,
                        const struct frame *frame) {
  json_begin_object(json, key);
  json_sites_frame(json, tables, frame);
  json_end_object(json);
}

static void write_line(struct json_writer *json, const struct tables *tables,
                       const struct host_line *line) {
  const struct site_costs *costs = &line->costs;
  json_begin_one_line_object(json, nullptr);
  json_sites_frame(json, tables, line->frame);
  if (json_null_unless(json, "own", line->own)) write_frame(json, "own", tables, line->own);
  json_put(json, "launches", value_integer(costs->launches));
  json_put(json, "kernel_ns", value_integer(costs->kernel_ns));
  json_put(json, "backward_ns", value_integer(costs->backward_ns));
  json_put(json, "copy_ns", value_integer(costs->copy_ns));
  json_put(json, "syncs", value_integer(costs->syncs));
  json_put(json, "allocations", value_integer(costs->allocations));
  json_put(json, "idle_ns", value_integer(idle_ns(costs->idle_ns)));
  json_begin_array(json, "stack");
  for (int64_t id = line->stack, depth = 0; id != UNKNOWN && depth < MAX_STACK_FRAMES; depth++) {
    const struct frame *frame = tables_row(tables, TABLE_FRAMES, id);
    write_frame(json, nullptr, tables, frame);
    id = frame->caller;
  }
  json_end_array(json);
  json_end_object(json);
}

static void write_inputs(struct json_writer *json, const char *inputs) {
  struct operand_text input;
  if (json_null_unless(json, "shapes", inputs)) {
    json_begin_array(json, "shapes");
    for (const char *rest = inputs; operands_next(&rest, &input); json_end_array(json)) {
      json_begin_array(json, nullptr);
      for (int64_t size; (size = operands_next_size(&input)) != UNKNOWN;)
        json_put(json, nullptr, value_integer(size));
    }
    json_end_array(json);
  }
  if (json_null_unless(json, "types", inputs)) {
    json_begin_array(json, "types");
    for (const char *rest = inputs; operands_next(&rest, &input);)
      json_put(json, nullptr, value_text(input.type));
    json_end_array(json);
  }
}

static void write_operator(struct json_writer *json, const struct operator_use *use,
                           const struct operator_model *model) {
  json_begin_one_line_object(json, nullptr);
  json_put(json, "name", value_text(use->name));
  write_inputs(json, use->inputs);
  json_put(json, "site", value_integer(line_index(use->line)));
  json_put(json, "backward", value_boolean(use->backward));
  json_put(json, "calls", value_rounded(model->calls));
  json_put(json, "launches", value_integer(use->costs.launches));
  json_put(json, "kernel_ns", value_integer(use->costs.kernel_ns));
  json_put(json, "inferred", value_boolean(use->inferred_launches));
  json_put(json, "flops", value_rounded(model->flops));
  json_put(json, "bytes", value_rounded(model->bytes));
  json_put(json, "moved_bytes", value_rounded(model->moved_bytes));
  json_put(json, "roof", value_text(labels_roof(model)));
  json_put(json, "share_of_roof", value_real(model->share_of_roof));
  json_end_object(json);
}

static void write_families(struct json_writer *json, const struct operator_results *operators) {
  json_begin_array(json, "families");
  for (size_t i = 0; i < operators->family_count; i++) {
    const struct family_total *total = &operators->families[i];
    json_begin_one_line_object(json, nullptr);
    json_put(json, "name", value_text(family_labels[total->family].name));
    json_put(json, "kernel_ns", value_integer(total->kernel_ns));
    json_put(json, "share_of_roof", value_real(total->share_of_roof));
    json_put(json, "moved_over_needed", value_real(total->moved_over_needed));
    json_end_object(json);
  }
  json_end_array(json);
}

void json_sites_write(struct json_writer *json, const struct results *results) {
  const struct site_list *sites = &results->sites;
  json_begin_array(json, "sites");
  for (size_t i = 0; i < sites->lines.count; i++)
    write_line(json, results->tables, sites->lines.items[i]);
  json_end_array(json);
  json_begin_array(json, "operators");
  for (size_t i = 0; i < sites->operators.count; i++)
    write_operator(json, sites->operators.items[i],
                   model_of_use(&results->operators, sites, sites->operators.items[i]));
  json_end_array(json);
  write_families(json, &results->operators);
}
