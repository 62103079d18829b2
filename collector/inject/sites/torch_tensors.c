// Classes are recognised by their C++ type information, and members by values that must agree.
#include "collector/inject/sites/torch_tensors.h"

#include "collector/inject/stacks/foreign_memory.h"
#include "schema/base/array.h"
#include "schema/tensor_types.h"

#include <stdckdint.h>

// From a TensorImpl's rank: five sizes and five strides or else a pointer to more, the storage
// offset, the number of elements, and the type.
enum { INLINE_RANK = 5, SIZES = 8, ELEMENTS = 96, TYPE = 104, MEMBER_BYTES = 106 };
enum { FIRST_OFFSET = 40, LAST_OFFSET = 112 };
// A ListImpl has a std::vector here.
enum { LIST_BEGIN = 16, LIST_END = 24, LIST_CAPACITY = 32 };
enum value_kind { VALUE_UNSEEN, VALUE_TENSOR, VALUE_LIST, VALUE_OTHER };
// The tag of a tensor has never moved, whereas that of a list has.
enum { TENSOR_TAG = 1 };

#define TENSOR_CLASS "N3c1010TensorImplE"
#define LIST_CLASS "N3c106detail8ListImplE"

static bool has_class(const char *object, const char *mangled_name) {
  const char *type_info = safe_pointer(safe_pointer(object, 0), -(long)sizeof(void *));
  char name[sizeof LIST_CLASS];
  size_t size = strlen(mangled_name) + 1;
  return safe_read(name, safe_pointer(type_info, sizeof(void *)), size) &&
         !memcmp(name, mangled_name, size);
}

// Returns whether the sizes multiply to the number of elements.
static bool read_shape(const char *members, struct shape *shape) {
  int64_t rank = int64_at(members, 0), elements = int64_at(members, ELEMENTS), product = 1;
  *shape = (struct shape){torch_type_name(uint16_at(members, TYPE)), 1, {elements}};
  if (rank > MAX_DIMENSIONS || rank < 0) return rank > 0 && rank <= UINT8_MAX;
  size_t bytes = (shape->rank = (size_t)rank) * sizeof *shape->sizes;
  if (rank <= INLINE_RANK)
    memcpy(shape->sizes, members + SIZES, bytes);
  else if (!safe_read(shape->sizes, pointer_at(members, SIZES), bytes))
    return false;
  for (size_t axis = 0; axis < shape->rank; axis++)
    if (ckd_mul(&product, product, shape->sizes[axis])) return false;
  return product == elements;
}

// Takes the layout from the first tensor of several elements in which only one offset makes sense.
static bool find_layout(struct torch_tensors *tensors, const char *tensor) {
  char copy[LAST_OFFSET + MEMBER_BYTES];
  if (!has_class(tensor, TENSOR_CLASS) || !safe_read(copy, tensor, sizeof copy)) return false;
  size_t found = 0, matches = 0;
  struct shape shape;
  for (size_t offset = FIRST_OFFSET; offset <= LAST_OFFSET; offset += sizeof(int64_t))
    if ((uint64_t)int64_at(copy, offset) <= INLINE_RANK && int64_at(copy, offset + ELEMENTS) > 1 &&
        read_shape(copy + offset, &shape))
      found = offset, matches++;
  if (matches != 1) return false;
  tensors->sizes_offset = found;
  tensors->tensor_vtable = pointer_at(copy, 0);
  return true;
}

// Undefined, sparse and nested tensors are of other classes, and are left out.
static bool read_tensor(struct torch_tensors *tensors, const char *tensor, struct shape *shape) {
  return (tensors->tensor_vtable || find_layout(tensors, tensor)) && tensor &&
         pointer_at(tensor, 0) == tensors->tensor_vtable &&
         read_shape(tensor + tensors->sizes_offset, shape);
}

static bool is_list(const char *object) {
  uintptr_t begin = (uintptr_t)safe_pointer(object, LIST_BEGIN),
            end = (uintptr_t)safe_pointer(object, LIST_END);
  return has_class(object, LIST_CLASS) && begin <= end &&
         end <= (uintptr_t)safe_pointer(object, LIST_CAPACITY) &&
         (end - begin) % sizeof(struct torch_value) == 0;
}

static enum value_kind kind_of(struct torch_tensors *tensors, const struct torch_value *value) {
  if (value->tag >= COUNT_OF(tensors->kinds)) return VALUE_OTHER;
  _Atomic unsigned char *kind = &tensors->kinds[value->tag];
  if (!*kind)
    *kind = value->tag == TENSOR_TAG ? VALUE_TENSOR
            : is_list(value->object) ? VALUE_LIST
                                     : VALUE_OTHER;
  return *kind;
}

static void add_list(struct torch_tensors *tensors, const char *list, struct shapes *shapes) {
  const struct torch_value *item = (const void *)pointer_at(list, LIST_BEGIN),
                           *end = (const void *)pointer_at(list, LIST_END);
  struct shape shape, flat = {.rank = 1};
  for (bool is_short = end - item <= MOST_LISTED_TENSORS; item < end; item++) {
    if (item->tag != TENSOR_TAG || !read_tensor(tensors, item->object, &shape)) continue;
    if (is_short) {
      shapes_add(shapes, shape);
    } else {
      flat.type = shape.type;
      flat.sizes[0] += int64_at(item->object, tensors->sizes_offset + ELEMENTS);
    }
  }
  if (flat.type) shapes_add(shapes, flat);
}

void torch_tensors_add_values(struct torch_tensors *tensors, const struct torch_value *values,
                              size_t count, struct shapes *shapes) {
  for (size_t i = 0; i < count; i++) {
    struct shape shape;
    enum value_kind kind = kind_of(tensors, &values[i]);
    if (kind == VALUE_TENSOR && read_tensor(tensors, values[i].object, &shape))
      shapes_add(shapes, shape);
    if (kind == VALUE_LIST) add_list(tensors, values[i].object, shapes);
  }
}

// An integer or a flag lies where another value has its object.
static struct setting_values read_setting(struct torch_tensors *tensors,
                                          const struct torch_value *value) {
  if (kind_of(tensors, value) != VALUE_LIST)
    return (struct setting_values){1, {(intptr_t)value->object}};
  const struct torch_value *item = (const void *)pointer_at(value->object, LIST_BEGIN),
                           *end = (const void *)pointer_at(value->object, LIST_END);
  struct setting_values values = {};
  for (; item < end && values.count < MAX_SETTING_VALUES; item++)
    values.of[values.count++] = (intptr_t)item->object;
  return values;
}

void torch_tensors_set_settings(struct torch_tensors *tensors, const char *name,
                                const struct torch_value *values, size_t count,
                                struct shapes *shapes) {
  *shapes->settings = 0;
  for (const struct setting *setting = operator_settings(name);
       setting->name && setting->position < count; setting++) {
    struct setting_values read = read_setting(tensors, &values[setting->position]);
    operator_settings_append(shapes->settings, setting, &read);
  }
}

bool torch_tensors_add_object(struct torch_tensors *tensors, const char *object,
                              struct shapes *shapes) {
  char members[MEMBER_BYTES];
  struct shape shape;
  bool is_tensor = (tensors->tensor_vtable || find_layout(tensors, object)) &&
                   safe_pointer(object, 0) == tensors->tensor_vtable &&
                   safe_read(members, object + tensors->sizes_offset, sizeof members) &&
                   read_shape(members, &shape);
  if (is_tensor) shapes_add(shapes, shape);
  return is_tensor;
}
