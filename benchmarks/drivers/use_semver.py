from semver import Version

versions = [Version.parse(text) for text in ("1.4.2", "2.0.0-rc.1", "2.0.0", "0.9.12+build.5", "2.0.0-beta.11")]
print([str(version) for version in sorted(versions)])
for version in versions:
    print(version.bump_major(), version.bump_minor(), version.bump_patch(), version.bump_prerelease())
    print(version.next_version("patch"), version.finalize_version(), version.to_dict())
    print(version.match(">=1.0.0"), version.is_compatible(versions[0]), version.replace(minor=7))
for text in ("1.2", "01.2.3", "three"):
    try:
        Version.parse(text)
    except ValueError as error:
        print(error, Version.is_valid(text))
