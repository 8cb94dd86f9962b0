#include "record/kernel_types.h"

#include <bpf/btf.h>

#include "base/file.h"
#include "base/strings.h"

DEFINE_CLEANUP(btf, btf__free)

struct excerpt {
	const struct btf *kernel;
	VEC(uint32_t) originals; // the kernel's id of each, in the order of their new ids
	struct idmap new_ids;
};

// NULL unless probes can ask for such a type by name.
static const char *name_of(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	bool has_name = type->name_off && (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
	return has_name ? btf__name_by_offset(btf, type->name_off) : NULL;
}

static uint32_t include(struct excerpt *excerpt, uint32_t original)
{
	if (original && !idmap_get(&excerpt->new_ids, original)) {
		vec_push(&excerpt->originals, original);
		*idmap_slot(&excerpt->new_ids, original) = excerpt->originals.count;
	}
	return idmap_get(&excerpt->new_ids, original);
}

static void include_namesakes(struct excerpt *excerpt, const struct btf *wanted)
{
	SCOPED(strings) struct strings names = {0};
	const char *name;
	// What follows three underscores only tells our declarations of one type apart.
	for (uint32_t id = 1; id < btf__type_cnt(wanted); id++) {
		if (!(name = name_of(wanted, id)))
			continue;
		const char *flavour = strstr(name, "___");
		strings_intern(&names, name, flavour ? (size_t)(flavour - name) : strlen(name));
	}
	for (uint32_t id = 1, count = btf__type_cnt(excerpt->kernel); id < count; id++)
		if ((name = name_of(excerpt->kernel, id)) && strings_find(&names, name, strlen(name)))
			include(excerpt, id);
}

// For a copy, which still has the kernel's ids.
static void include_parts(struct excerpt *excerpt, struct btf_type *type)
{
	if (btf_is_ptr(type)) {
		type->type = 0;
	} else if (btf_is_typedef(type) || btf_is_mod(type)) {
		type->type = include(excerpt, type->type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = include(excerpt, btf_array(type)->type);
		btf_array(type)->index_type = include(excerpt, btf_array(type)->index_type);
	} else if (btf_is_composite(type)) {
		for (struct btf_member *member = btf_members(type); member < btf_members(type) + btf_vlen(type);
		     member++)
			member->type = include(excerpt, member->type);
	} else if (btf_is_func_proto(type)) {
		type->type = 0;
		for (struct btf_param *each = btf_params(type); each < btf_params(type) + btf_vlen(type); each++)
			each->type = 0;
	}
}

bool kernel_types_write(const struct btf *wanted, int fd, struct kernel_type_ids *ids_out, struct error *err)
{
	SCOPED(btf) struct btf *kernel = btf__load_vmlinux_btf();
	if (!kernel)
		return fail_os(err, "reading the kernel's types");
#define FIND_ID(name) ids_out->name = btf__find_by_name_kind(kernel, #name, BTF_KIND_STRUCT);
	CAST_TYPES(FIND_ID)

	struct excerpt excerpt = {kernel};
	include_namesakes(&excerpt, wanted);
	SCOPED(btf) struct btf *copy = mem_checked(btf__new_empty());
	int id = 1;
	for (size_t i = 0; id > 0 && i < excerpt.originals.count; i++) {
		id = btf__add_type(copy, kernel, btf__type_by_id(kernel, excerpt.originals.items[i]));
		if (id > 0)
			include_parts(&excerpt, (struct btf_type *)btf__type_by_id(copy, id));
	}
	vec_free(&excerpt.originals);
	idmap_cleanup(&excerpt.new_ids);
	uint32_t size_bytes;
	const void *bytes = id > 0 ? btf__raw_data(copy, &size_bytes) : NULL;
	return (bytes && file_write(fd, bytes, size_bytes)) || fail_os(err, "copying the kernel's types");
}
