# Maven and Gradle, starting from what you have downloaded. They need no preset otherwise.
version: 1

files:
  read:
    - &maven ~/.m2/repository
    - &maven_wrapper ~/.m2/wrapper
    - &gradle ${env:GRADLE_USER_HOME:-~/.gradle}/caches/modules-2
    - &gradle_wrapper ${env:GRADLE_USER_HOME:-~/.gradle}/wrapper

caches:
  - from: *maven
    to: maven/repository
    copy: ["*.repositories", "*.lastUpdated", "*.properties", "maven-metadata*", "*-SNAPSHOT*"]
  - {from: *maven_wrapper, to: maven/wrapper}
  - {from: *gradle, to: gradle/caches/modules-2, copy: ["*.bin", "*.lock", "*.properties"]}
  - {from: *gradle_wrapper, to: gradle/wrapper}
