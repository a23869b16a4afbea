// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/spec.h"

#include "util/file.h"

#define MAX_TEXT_BYTES (64 << 20)

static void patch_free(void *data)
{
	struct kernel_patch *patch = data;

	g_free(patch->name);
	g_bytes_unref(patch->text);
	g_free(patch);
}

static void module_file_free(void *data)
{
	struct module_file *file = data;

	g_free(file->path);
	g_bytes_unref(file->contents);
	g_free(file);
}

void kernel_spec_add_module_file(struct kernel_spec *spec, const char *path, GBytes *contents)
{
	struct module_file *file = g_new(struct module_file, 1);

	*file = (struct module_file){ g_strdup(path), g_bytes_ref(contents) };
	g_ptr_array_add(spec->module_files, file);
}

struct kernel_spec *kernel_spec_new(void)
{
	struct kernel_spec *spec = g_new0(struct kernel_spec, 1);

	spec->patches = g_ptr_array_new_with_free_func(patch_free);
	spec->module_files = g_ptr_array_new_with_free_func(module_file_free);
	return spec;
}

struct kernel_spec *kernel_spec_copy(const struct kernel_spec *spec)
{
	struct kernel_spec *copy = kernel_spec_new();

	copy->source = g_strdup(spec->source);
	copy->commit = g_strdup(spec->commit);
	copy->source_digest = g_strdup(spec->source_digest);
	copy->config = spec->config ? g_bytes_ref(spec->config) : NULL;
	ptr_array_each(struct kernel_patch, patch, spec->patches)
		kernel_spec_add_patch(copy, patch->name, patch->text);
	ptr_array_each(struct module_file, file, spec->module_files)
		kernel_spec_add_module_file(copy, file->path, file->contents);
	return copy;
}

void kernel_spec_free(struct kernel_spec *spec)
{
	if (!spec)
		return;
	g_free(spec->source);
	g_free(spec->commit);
	g_free(spec->source_digest);
	g_bytes_unref(spec->config);
	g_ptr_array_unref(spec->patches);
	g_ptr_array_unref(spec->module_files);
	g_free(spec);
}

void kernel_spec_set_source(struct kernel_spec *spec, const char *path, const char *commit)
{
	g_autofree char *old_source = spec->source;
	g_autofree char *old_commit = spec->commit;

	spec->source = path ? g_canonicalize_filename(path, NULL) : NULL;
	spec->commit = g_strdup(commit);
	g_clear_pointer(&spec->source_digest, g_free);
	g_ptr_array_set_size(spec->patches, 0);
}

void kernel_spec_add_patch(struct kernel_spec *spec, const char *name, GBytes *text)
{
	struct kernel_patch *patch = g_new(struct kernel_patch, 1);

	patch->name = g_strdup(name ?: "a patch");
	patch->text = g_bytes_ref(text);
	g_ptr_array_add(spec->patches, patch);
}

struct sr_error *kernel_spec_add_patch_file(struct kernel_spec *spec, const char *path)
{
	g_autoptr(GBytes) text = NULL;

	SR_TRY(file_read(path, MAX_TEXT_BYTES, &text));
	kernel_spec_add_patch(spec, path, text);
	return NULL;
}

struct sr_error *kernel_spec_set_config_file(struct kernel_spec *spec, const char *path)
{
	GBytes *text = NULL;

	SR_TRY(file_read(path, MAX_TEXT_BYTES, &text));
	g_bytes_unref(spec->config);
	spec->config = text;
	return NULL;
}

// Patches and configs need not be UTF-8, which JSON demands.
static json_t *bytes_to_json(GBytes *bytes)
{
	if (!bytes)
		return json_null();

	g_autofree char *text =
		g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));

	return json_string(text);
}

static GBytes *bytes_from_json(const json_t *json)
{
	gsize len;

	if (!json_is_string(json))
		return NULL;

	guchar *data = g_base64_decode(json_string_value(json), &len);

	return g_bytes_new_take(data, len);
}

json_t *kernel_spec_to_json(const struct kernel_spec *spec)
{
	json_t *patches = json_array();

	ptr_array_each(struct kernel_patch, patch, spec->patches)
		json_array_append_new(patches,
				      json_pack("{s:o, s:o}", "name", json_text(patch->name),
						"base64", bytes_to_json(patch->text)));

	json_t *json =
		json_pack("{s:o, s:o, s:o, s:o, s:o}", "source", json_text(spec->source), "commit",
			  json_text(spec->commit), "source_digest", json_text(spec->source_digest),
			  "config_base64", bytes_to_json(spec->config), "patches", patches);

	if (spec->module_files->len)
		json_object_set_new(json, "module_files", json_array());
	ptr_array_each(struct module_file, file, spec->module_files)
		json_array_append_new(json_object_get(json, "module_files"),
				      json_pack("{s:o, s:o}", "path", json_text(file->path),
						"base64", bytes_to_json(file->contents)));
	return json;
}

struct sr_error *kernel_spec_from_json(const json_t *json, struct kernel_spec **ret)
{
	g_autoptr(kernel_spec) spec = kernel_spec_new();
	json_t *patches = json_object_get(json, "patches"), *patch, *file;
	size_t i;

	if (!json_is_array(patches))
		return sr_error_new(SR_ERR_INPUT, "the kernel's recipe has no list of patches");
	spec->source = g_strdup(json_string_value(json_object_get(json, "source")));
	spec->commit = g_strdup(json_string_value(json_object_get(json, "commit")));
	spec->source_digest = g_strdup(json_string_value(json_object_get(json, "source_digest")));
	spec->config = bytes_from_json(json_object_get(json, "config_base64"));
	json_array_foreach(patches, i, patch) {
		g_autoptr(GBytes) text = bytes_from_json(json_object_get(patch, "base64"));

		if (!text)
			return sr_error_new(SR_ERR_INPUT, "patch %zu of the recipe has no text",
					    i + 1);
		kernel_spec_add_patch(spec, json_string_value(json_object_get(patch, "name")),
				      text);
	}
	json_array_foreach(json_object_get(json, "module_files"), i, file) {
		g_autoptr(GBytes) contents = bytes_from_json(json_object_get(file, "base64"));
		const char *path = json_string_value(json_object_get(file, "path"));

		if (!path || !contents)
			return sr_error_new(SR_ERR_INPUT,
					    "file %zu of the recipe's modules is incomplete",
					    i + 1);
		kernel_spec_add_module_file(spec, path, contents);
	}
	*ret = g_steal_pointer(&spec);
	return NULL;
}
